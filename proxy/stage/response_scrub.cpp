#include "proxy/stage/response_scrub.h"

#include <algorithm>

#include "base/text.h"
#include "proxy/agent.h"
#include "proxy/limits.h"
#include "proxy/scrub/coded_scanner.h"
#include "proxy/scrub/event_stream_scrubber.h"
#include "proxy/scrub/grpc_scrubber.h"
#include "proxy/scrub/websocket_scrubber.h"

namespace egret::proxy {
namespace {

Scrubbing scrubbing_for(const KnownValues& values, const Request& request, Findings& findings) {
  return {KnownValues::View(values), [&findings] { findings.add("credential_in_response"); },
          request.agent->memory->has_used_token};
}

std::string scrubbed_text(Scrubbing& scrubbing, std::string_view text) {
  return std::string(TextScrubber(scrubbing, TextScrubber::Length::free).scrub(text, true));
}

void scrub_fields(Scrubbing& scrubbing, http::Headers& fields) {
  const ValueFinder& finder = scrubbing.values.finder();
  bool clean = true;
  for (const http::Field field : fields) {
    clean = clean && finder.find_all(field.name).empty() && finder.find_all(field.value).empty();
  }
  if (clean) return;
  for (const http::Field field : std::exchange(fields, {})) {
    fields.add(scrubbed_text(scrubbing, field.name), scrubbed_text(scrubbing, field.value));
  }
}

bool has_grpc_framing(std::string_view type) {
  return (istarts_with(type, "application/grpc") &&
          !istarts_with(type, "application/grpc-web-text")) ||
         istarts_with(type, "application/connect+");
}

bool is_stream_of_events(std::string_view type) {
  const std::string lower = to_lower(type);
  return contains(lower, "event-stream") || contains(lower, "eventstream") ||
         contains(lower, "ndjson") || contains(lower, "jsonl");
}

class BodyScrub final : public ResponseFilter {
 public:
  BodyScrub(Scrubbing scrubbing, const http::ResponseHead& head, std::optional<http::Coding> coding)
      : scrubbing_(std::move(scrubbing)), coding_(coding) {
    const http::Headers& headers = head.headers;
    const std::string_view type = headers.find("content-type").value_or("");
    const bool sized = head.body.kind == http::Extent::Kind::sized;
    if (head.body.is_tunnel()) {
      stream_ = std::make_unique<WebSocketScrubber>(scrubbing_);
    } else if (coding) {
      stream_ = std::make_unique<CodedScanner>(scrubbing_, *coding);
      prefers_whole_ = !has_grpc_framing(type) && !is_stream_of_events(type);
    } else if (istarts_with(type, "application/vnd.amazon.eventstream")) {
      stream_ = std::make_unique<EventStreamScrubber>(scrubbing_);
    } else if (has_grpc_framing(type)) {
      const auto name = headers.find("grpc-encoding")
                            .value_or(headers.find("connect-content-encoding").value_or(""));
      stream_ = std::make_unique<GrpcScrubber>(scrubbing_, http::coding_named(name));
    } else {
      using Length = TextScrubber::Length;
      text_.emplace(scrubbing_, sized ? Length::fixed : Length::free);
      prefers_whole_ =
          sized && scrubbing_.values.finder().may_shorten() && !is_stream_of_events(type);
    }
  }

  bool prefers_whole() const override { return prefers_whole_; }

  // A body that is clean, or that cannot be decoded here, is left to pass().
  std::optional<std::string> rewrite(std::string_view whole) override {
    Secret decoded;
    const auto collect = [&decoded](std::string_view piece) -> Status {
      decoded.append(piece);
      return decoded.size() > limits::rewritable_decoded_size ? error("it is too large") : Status();
    };
    if (coding_ && !http::Decoder::of(*coding_)->decode(whole, collect)) return std::nullopt;
    TextScrubber text(scrubbing_, TextScrubber::Length::free);
    const std::string_view clean = text.scrub(coding_ ? decoded.reveal() : whole, true);
    return text.has_matched() ? std::optional<std::string>(clean) : std::nullopt;
  }

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    return stream_ ? stream_->pass(bytes, last) : text_.value().pass(bytes, last);
  }
  void filter_trailers(http::Headers& trailers) override { scrub_fields(scrubbing_, trailers); }

 private:
  Scrubbing scrubbing_;
  std::optional<http::Coding> coding_;
  std::unique_ptr<BodyFilter> stream_;
  std::optional<TextScrubber> text_;  // In its place, for the usual body.
  bool prefers_whole_ = false;
};

}  // namespace

std::optional<Denial> ResponseScrub::inspect(Request& request) const {
  if (!KnownValues::View(values_).finder().empty())
    http::accept_only_known_codings(request.head.headers);
  return std::nullopt;
}

Status ResponseScrub::filter_head(const Request& request, http::ResponseHead& response,
                                  Findings& findings) const {
  Scrubbing scrubbing = scrubbing_for(values_, request, findings);
  if (response.reason.size() >= ValueFinder::shortest_value)
    response.reason = scrubbed_text(scrubbing, response.reason);
  scrub_fields(scrubbing, response.headers);
  return {};
}

Result<std::unique_ptr<ResponseFilter>> ResponseScrub::open_body(const Request& request,
                                                                 const http::ResponseHead& response,
                                                                 Findings& findings) const {
  Scrubbing scrubbing = scrubbing_for(values_, request, findings);
  if (scrubbing.values.finder().empty()) return nullptr;
  const auto coding = http::coding_of(response.headers);
  if (!coding)
    return error("its body cannot be searched for credentials, because {}", coding.error().message);
  return std::make_unique<BodyScrub>(std::move(scrubbing), response, *coding);
}

}  // namespace egret::proxy
