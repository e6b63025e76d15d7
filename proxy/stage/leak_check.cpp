#include "proxy/stage/leak_check.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "proxy/agent.h"
#include "proxy/dlp/leak_filter.h"
#include "proxy/limits.h"
#include "proxy/scrub/framing.h"

namespace egret::proxy {
namespace {

using Use = LeakFinder::Use;
using Sender = http::WebSocketReader::Sender;

// What shows only once it is decoded has no place of its own to be overwritten in.
Status screen_part_of_url(Screening& screening, std::string& text, std::string_view place) {
  EGRET_TRY(screening.screen(text, place));
  std::string decoded = form_decode(text);
  EGRET_TRY(screening.screen(decoded, place, false));
  return {};
}

Status screen_head(Screening& screening, Request& request) {
  http::RequestHead& head = request.head;
  for (std::string& reading : readings_of_name(host_as_sent(request)))
    EGRET_TRY(screening.screen(reading, "host", false));
  std::string method = head.method;
  EGRET_TRY(screening.screen(method, "method", false));
  std::string path(head.path());
  std::string query(head.query());
  EGRET_TRY(screen_part_of_url(screening, path, "path"));
  EGRET_TRY(screen_part_of_url(screening, query, "query"));
  head.target = head.target.size() > path.size() ? path + "?" + query : path;
  return screening.screen_fields(head.headers, "header");
}

// A redacted body that was compressed goes out without its coding.
Status screen_whole_body(Screening& screening, Request& request) {
  http::RequestHead& head = request.head;
  EGRET_ASSIGN(const auto coding, http::coding_of(head.headers));
  const auto decoded = coding && screening.search().may_block()
                           ? decode_whole(*request.body, *coding)
                           : std::nullopt;
  if (decoded) {
    std::string text(decoded->reveal());
    EGRET_ASSIGN(const bool changed, screening.screen(text, "body"));
    if (changed) {
      head.headers.remove("content-encoding");
      head.headers.remove("content-length");
      if (head.body.kind == http::Extent::Kind::sized) head.body.size = text.size();
      request.body = std::make_shared<const std::string>(std::move(text));
      return {};
    }
  }
  std::unique_ptr<BodyFilter> filter =
      filter_within(screening, head.headers, head.body, coding, Sender::client);
  if (!filter) filter = screening.open();
  EGRET_ASSIGN(const std::string_view passed, filter->pass(*request.body, true));
  if (passed.data() != request.body->data() && passed != *request.body)
    request.body = std::make_shared<const std::string>(passed);
  if (coding ||
      !istarts_with(head.headers.find("content-type").value_or(""), "application/x-www-form"))
    return {};
  std::string fields = form_decode(*request.body);
  EGRET_TRY(screening.screen(fields, "body", false));
  return {};
}

class BodyScreening final : public ResponseFilter {
 public:
  // With no `extent`, only trailers are looked at.
  BodyScreening(Screening screening, const http::Headers& headers,
                std::optional<http::Extent> extent, std::optional<http::Coding> coding,
                Sender sender)
      : screening_(std::move(screening)), coding_(coding) {
    if (!extent) return;
    stream_ = filter_within(screening_, headers, *extent, coding, sender);
    if (!stream_) stream_ = screening_.open();
    prefers_whole_ =
        screening_.search().may_block() && !extent->is_tunnel() && !is_stream_of_messages(headers);
  }

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    return stream_ ? stream_->pass(bytes, last) : bytes;
  }
  Status check_trailers(const http::Headers& trailers) override {
    http::Headers copy = trailers;
    return screening_.screen_fields(copy, "trailer", false);
  }

  std::size_t held() const override { return stream_ ? stream_->held() : 0; }
  bool prefers_whole() const override { return prefers_whole_; }
  std::optional<std::string> rewrite(std::string_view whole) override {
    const auto decoded = coding_ ? decode_whole(whole, *coding_) : Secret(whole);
    if (!decoded) return std::nullopt;
    std::string text(decoded->reveal());
    const auto changed = screening_.screen(text, "response_body");
    if (!changed) refusal_ = changed.error().message;
    return changed && *changed ? std::optional(std::move(text)) : std::nullopt;
  }
  std::optional<std::string> refusal() const override { return refusal_; }
  void filter_trailers(http::Headers& trailers) override {
    if (!screening_.screen_fields(trailers, "response_header")) trailers = {};
  }

 private:
  Screening screening_;
  std::optional<http::Coding> coding_;
  std::unique_ptr<BodyFilter> stream_;
  bool prefers_whole_ = false;
  std::optional<std::string> refusal_;
};

}  // namespace

bool LeakCheck::needs_body(const Request& request) const {
  const http::Extent& body = request.head.body;
  return body.kind == http::Extent::Kind::sized && body.size <= limits::prescanned_body_size &&
         !LeakFinder::Search(finder_, request, Use::request).is_idle();
}

std::optional<Denial> LeakCheck::inspect(Request& request) const {
  if (request.agent->policy.dlp.looks_at_responses())
    http::accept_only_known_codings(request.head.headers);
  const std::string head = head_as_one_text(request);
  // A record leaves out more than a request's own search finds, so that one comes first.
  const bool is_clean = LeakFinder::Search(finder_, request, Use::record).find(head).empty();
  if (!is_clean) finder_.note_request_line(request);
  if (is_clean && request.head.body.is_empty()) return std::nullopt;

  Screening screening({finder_, request, Use::request}, request.findings, "body");
  if (screening.search().is_idle()) return std::nullopt;
  screening.permit_asking();
  Status verdict = is_clean ? Status() : screen_head(screening, request);
  if (verdict && request.body) verdict = screen_whole_body(screening, request);
  if (const auto coding = http::coding_of(request.head.headers); verdict && !coding)
    verdict = coding.error();
  if (verdict) return std::nullopt;
  if (verdict.error().code == EPERM) return Denial{"dlp", verdict.error().message};
  return Denial{"body_unreadable", "it must be searched for leaks, but " + verdict.error().message};
}

std::unique_ptr<BodyFilter> LeakCheck::watch_upload(const Request& request,
                                                    Findings& findings) const {
  const http::RequestHead& head = request.head;
  if (request.carriage != policy::Carriage::http || head.body.is_empty()) return nullptr;
  Screening screening({finder_, request, Use::request}, findings,
                      head.body.is_tunnel() ? "message" : "body");
  if (screening.search().is_idle()) return nullptr;
  return std::make_unique<BodyScreening>(std::move(screening), head.headers,
                                         request.body ? std::nullopt : std::optional(head.body),
                                         *http::coding_of(head.headers), Sender::client);
}

Status LeakCheck::filter_head(const Request& request, http::ResponseHead& response,
                              Findings& findings) const {
  Screening screening({finder_, request, Use::response}, findings, "");
  if (screening.search().is_idle()) return {};
  EGRET_TRY(screening.screen(response.reason, "response_header"));
  return screening.screen_fields(response.headers, "response_header");
}

Result<std::unique_ptr<ResponseFilter>> LeakCheck::open_body(const Request& request,
                                                             const http::ResponseHead& response,
                                                             Findings& findings) const {
  Screening screening({finder_, request, Use::response}, findings, "response_body");
  if (screening.search().is_idle()) return nullptr;
  const auto coding = http::coding_of(response.headers);
  if (!coding) return error("its body cannot be searched, because {}", coding.error().message);
  return std::make_unique<BodyScreening>(std::move(screening), response.headers, response.body,
                                         *coding, Sender::server);
}

}  // namespace egret::proxy
