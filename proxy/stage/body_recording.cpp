#include "proxy/stage/body_recording.h"

#include "audit/record_encoder.h"
#include "base/crypto.h"
#include "base/running_digest.h"
#include "http/coding.h"
#include "proxy/agent.h"

namespace egret::proxy {
namespace {

// One body, as it passes. It outlives the exchange, for the outcome's sake.
class BodyTape {
 public:
  BodyTape(const LeakFinder& finder, const Request& request, const http::Headers& headers)
      : agent_(request.agent), search_(finder, request, LeakFinder::Use::record) {
    const auto coding = http::coding_of(headers);
    keeping_ = coding && agent_->policy.kept.match(request.query()) != nullptr;
    if (keeping_ && *coding) decoder_ = http::Decoder::of(**coding);
  }

  void add(std::string_view bytes, bool last) {
    hash_.add(bytes);
    if (last) sha256_ = hash_.finish().hex();
    const auto keep = [this](std::string_view text) -> Status {
      const bool fits = text_.size() + text.size() <= most_kept;
      text_.append(text.substr(0, most_kept - text_.size()));
      return fits ? Status() : error("that is enough");
    };
    if (keeping_) keeping_ = (decoder_ ? decoder_->decode(bytes, keep) : keep(bytes)).ok();
    if (!keeping_ || last) decoder_.reset();
  }

  std::size_t held() const { return text_.size() + (decoder_ ? decoder_->held() : 0); }

  audit::BodyRecord finish() {
    return {sha256_, search_.excerpt(text_.reveal(), keeping_ && !sha256_.empty())};
  }

 private:
  static constexpr std::size_t most_kept = audit::max_body_size + 2 * longest_match;

  std::shared_ptr<const Agent> agent_;
  LeakFinder::Search search_;
  RunningDigest hash_;
  std::string sha256_;  // Empty until the end.
  bool keeping_ = false;
  std::unique_ptr<http::Decoder> decoder_;
  Secret text_;
};

class TapeFilter final : public ResponseFilter {
 public:
  explicit TapeFilter(std::shared_ptr<BodyTape> tape) : tape_(std::move(tape)) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    tape_->add(bytes, last);
    return bytes;
  }
  std::size_t held() const override { return tape_->held(); }
  bool prefers_whole() const override { return false; }
  std::optional<std::string> rewrite(std::string_view /*whole*/) override { return std::nullopt; }
  void filter_trailers(http::Headers& /*trailers*/) override {}

 private:
  std::shared_ptr<BodyTape> tape_;
};

// Null if no rule asks for it. A WebSocket has no bodies.
std::shared_ptr<BodyTape> start_tape(const LeakFinder& finder, const Request& request,
                                     const http::Headers& headers, http::Extent body,
                                     std::function<audit::BodyRecord()>& record) {
  if (body.is_empty() || body.is_tunnel() ||
      request.agent->policy.hashed.match(request.query()) == nullptr)
    return nullptr;
  auto tape = std::make_shared<BodyTape>(finder, request, headers);
  record = [tape] { return tape->finish(); };
  return tape;
}

}  // namespace

std::unique_ptr<BodyFilter> BodyRecording::watch_upload(const Request& request,
                                                        Findings& findings) const {
  auto tape =
      start_tape(finder_, request, request.head.headers, request.head.body, findings.body_out);
  if (!tape || !request.body) return tape ? std::make_unique<TapeFilter>(std::move(tape)) : nullptr;
  tape->add(*request.body, true);
  return nullptr;
}

Result<std::unique_ptr<ResponseFilter>> BodyRecording::open_body(const Request& request,
                                                                 const http::ResponseHead& response,
                                                                 Findings& findings) const {
  auto tape = start_tape(finder_, request, response.headers, response.body, findings.body_in);
  if (!tape) return nullptr;
  return std::make_unique<TapeFilter>(std::move(tape));
}

}  // namespace egret::proxy
