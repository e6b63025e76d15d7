#include "proxy/stage/token_counting.h"

#include "base/text.h"
#include "http/coding.h"
#include "http/websocket.h"
#include "proxy/agent.h"
#include "proxy/usage/usage_meter.h"

namespace egret::proxy {
namespace {

using FrameSender = http::WebSocketReader::Sender;

bool is_counted(const Request& request) { return request.agent->policy.limits.counts_tokens(); }

std::optional<ModelCall> model_call_of(const Request& request) {
  if (request.head.body.is_empty() || request.carriage != policy::Carriage::http)
    return std::nullopt;
  return ModelCall::at(request.head.path());
}

// The messages within a body that may be compressed, or be a WebSocket's frames.
class MessageTap {
 public:
  MessageTap(ModelMessageReader::Sink sink, std::optional<http::Coding> coding,
             std::optional<FrameSender> sender)
      : reader_(std::move(sink)), decoder_(coding ? http::Decoder::of(*coding) : nullptr) {
    if (!sender) return;
    frames_.emplace(*sender, [this](const http::WebSocketReader::Piece& piece) {
      if (piece.kind >= http::WebSocketReader::Kind::close) return;
      reader_.read(piece.bytes);
      if (piece.ends_message) reader_.end();
    });
  }

  Status read(std::string_view bytes) {
    if (frames_) return frames_->read(bytes);
    const auto take = [this](std::string_view text) {
      reader_.read(text);
      return Status();
    };
    return decoder_ ? decoder_->decode(bytes, take) : take(bytes);
  }

  void end() { reader_.end(); }
  bool is_stream() const { return frames_ || reader_.is_stream(); }
  std::size_t held() const { return decoder_ ? decoder_->held() : 0; }

 private:
  ModelMessageReader reader_;
  std::unique_ptr<http::Decoder> decoder_;
  std::optional<http::WebSocketReader> frames_;
};

std::optional<Denial> objection_to_model(const policy::Limits& limits, const ModelCall& call) {
  if (!limits.has_cap(policy::Measure::cost) || call.model.empty() ||
      limits.price_of(call.model) != nullptr) {
    return std::nullopt;
  }
  return Denial{
      "limit",
      "its model is not among the policy's `limits.prices`, so max_cost could not count it"};
}

// A client's messages on a WebSocket, any of which may begin a turn.
class TurnWatch final : public BodyFilter {
 public:
  TurnWatch(std::shared_ptr<UsageMeter> meter, Spending& spending)
      : meter_(std::move(meter)),
        spending_(spending),
        tap_(std::bind_front(&TurnWatch::take, this), {}, FrameSender::client) {}

  Result<std::string_view> pass(std::string_view bytes, bool /*last*/) override {
    if (!bytes.empty()) denial_ = spending_.objection_to_model_use();
    if (!denial_) EGRET_TRY(tap_.read(bytes));
    if (denial_) return Error{denial_->detail, EDQUOT};
    return bytes;
  }

 private:
  void take(const ModelMessage& message) {
    if (denial_ || (message.type != "response.create" && !message.is_broken)) return;
    ModelCall call{.streams = true, .is_certain = true};
    call.learn_from(message);
    denial_ = objection_to_model(*spending_.limits(), call);
    if (!denial_ && !meter_->expect(std::move(call)) && spending_.limits()->counts_tokens())
      denial_ = Denial{"limit", "too many of its calls to the model are unanswered"};
  }

  std::shared_ptr<UsageMeter> meter_;
  Spending& spending_;
  MessageTap tap_;
  std::optional<Denial> denial_;
};

class ReplyWatch final : public ResponseFilter {
 public:
  // Unless `is_strict`, a reply that cannot be read is passed on all the same.
  ReplyWatch(std::shared_ptr<UsageMeter> meter, std::optional<http::Coding> coding, bool is_framed,
             bool is_strict)
      : meter_(std::move(meter)),
        tap_([this](const ModelMessage& message) { meter_->take(message, tap_.is_stream()); },
             coding, is_framed ? std::optional(FrameSender::server) : std::nullopt),
        is_strict_(is_strict) {}

  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
  ~ReplyWatch() override { tap_.end(); }

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    if (readable_) readable_ = tap_.read(bytes);
    if (!readable_ && is_strict_)
      return error("its tokens cannot be counted, because {}", readable_.error().message);
    if (readable_ && last) meter_->note_end();
    return bytes;
  }

  std::size_t held() const override { return tap_.held(); }
  bool prefers_whole() const override { return false; }
  std::optional<std::string> rewrite(std::string_view /*whole*/) override { return std::nullopt; }
  void filter_trailers(http::Headers& /*trailers*/) override {}

 private:
  std::shared_ptr<UsageMeter> meter_;
  MessageTap tap_;
  bool is_strict_;
  Status readable_;
};

// Under a limit, usage counts at whatever path it is reported. But what is only fetched, such as a
// stored reply, repeats its own.
bool may_report_usage(const Request& request, const http::ResponseHead& response) {
  if (!is_counted(request) || response.status >= 300) return false;
  if (request.method() == "GET") return false;
  const std::string type = to_lower(response.headers.find("content-type").value_or(""));
  return response.body.is_tunnel() || contains(type, "json") || contains(type, "event-stream");
}

}  // namespace

bool TokenCounting::needs_body(const Request& request) const {
  return is_counted(request) && model_call_of(request);
}

std::optional<Denial> TokenCounting::inspect(Request& request) const {
  if (is_counted(request)) http::accept_only_known_codings(request.head.headers);
  auto call = model_call_of(request);
  if (!call) return std::nullopt;
  if (is_counted(request) && request.body && !request.decision.denied()) {
    const auto coding = http::coding_of(request.head.headers);
    MessageTap tap([&call](const ModelMessage& message) { call->learn_from(message); },
                   coding ? *coding : std::nullopt, std::nullopt);
    const Status read = coding ? tap.read(*request.body) : coding.error();
    if (!read)
      return Denial{"body_unreadable", "its tokens must be counted, but " + read.error().message};
    tap.end();
    // Its messages are not JSON, so it can only be estimated.
    if (istarts_with(request.head.headers.find("content-type").value_or(""), "application/grpc"))
      call->is_certain = true;
    call->size = std::max(call->size, request.body->size());
  }
  request.model_call = std::make_shared<const ModelCall>(*call);
  return objection_to_model(request.agent->policy.limits, *call);
}

std::unique_ptr<BodyFilter> TokenCounting::watch_upload(const Request& request,
                                                        Findings& findings) const {
  if (!request.model_call) return nullptr;
  const std::shared_ptr<Oversight>& oversight = request.agent->oversight;
  findings.usage = std::make_shared<UsageMeter>(oversight);  // An earlier try was not acted on.
  if (request.head.is_websocket())
    return std::make_unique<TurnWatch>(findings.usage, oversight->spending);
  if (is_counted(request)) findings.usage->expect(*request.model_call);
  return nullptr;
}

Status TokenCounting::filter_head(const Request& /*request*/, http::ResponseHead& response,
                                  Findings& findings) const {
  if (findings.usage && response.status >= 300) findings.usage->note_refusal();
  return {};
}

Result<std::unique_ptr<ResponseFilter>> TokenCounting::open_body(const Request& request,
                                                                 const http::ResponseHead& response,
                                                                 Findings& findings) const {
  if (!findings.usage && !may_report_usage(request, response)) return nullptr;
  const bool is_strict = is_counted(request) && request.model_call;
  const auto coding = http::coding_of(response.headers);
  if (!coding && is_strict)
    return error("its tokens cannot be counted, because {}", coding.error().message);
  if (!coding) return nullptr;
  if (!findings.usage) findings.usage = std::make_shared<UsageMeter>(request.agent->oversight);
  return std::make_unique<ReplyWatch>(findings.usage, *coding, response.body.is_tunnel(),
                                      is_strict);
}

}  // namespace egret::proxy
