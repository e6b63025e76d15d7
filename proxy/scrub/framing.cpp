#include "proxy/scrub/framing.h"

#include "base/text.h"
#include "proxy/limits.h"
#include "proxy/scrub/coded_scanner.h"
#include "proxy/scrub/event_stream_scrubber.h"
#include "proxy/scrub/grpc_scrubber.h"
#include "proxy/scrub/websocket_scrubber.h"

namespace egret::proxy {
namespace {

bool has_grpc_framing(std::string_view type) {
  return (istarts_with(type, "application/grpc") &&
          !istarts_with(type, "application/grpc-web-text")) ||
         istarts_with(type, "application/connect+");
}

}  // namespace

std::unique_ptr<BodyFilter> filter_within(TextFilters& filters, const http::Headers& headers,
                                          http::Extent body, std::optional<http::Coding> coding,
                                          http::WebSocketReader::Sender sender) {
  if (body.is_tunnel()) return std::make_unique<WebSocketScrubber>(filters, sender);
  if (coding) return std::make_unique<CodedScanner>(filters, *coding);
  const std::string_view type = headers.find("content-type").value_or("");
  if (istarts_with(type, "application/vnd.amazon.eventstream")) {
    return std::make_unique<EventStreamScrubber>(filters);
  }
  if (!has_grpc_framing(type)) return nullptr;
  const auto name =
      headers.find("grpc-encoding").value_or(headers.find("connect-content-encoding").value_or(""));
  return std::make_unique<GrpcScrubber>(filters, http::coding_named(name));
}

bool is_stream_of_messages(const http::Headers& headers) {
  const std::string type = to_lower(headers.find("content-type").value_or(""));
  return has_grpc_framing(type) || contains(type, "event-stream") ||
         contains(type, "eventstream") || contains(type, "ndjson") || contains(type, "jsonl");
}

std::optional<Secret> decode_whole(std::string_view body, http::Coding coding) {
  Secret decoded;
  const auto collect = [&decoded](std::string_view piece) -> Status {
    decoded.append(piece);
    return decoded.size() > limits::rewritable_decoded_size ? error("it is too large") : Status();
  };
  if (!http::Decoder::of(coding)->decode(body, collect)) return std::nullopt;
  return decoded;
}

}  // namespace egret::proxy
