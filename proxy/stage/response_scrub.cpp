#include "proxy/stage/response_scrub.h"

#include <algorithm>

#include "base/text.h"
#include "proxy/agent.h"
#include "proxy/scrub/framing.h"
#include "proxy/scrub/text_scrubber.h"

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

class BodyScrub final : public ResponseFilter {
 public:
  BodyScrub(Scrubbing scrubbing, const http::ResponseHead& head, std::optional<http::Coding> coding)
      : scrubbing_(std::move(scrubbing)), coding_(coding) {
    using Length = TextScrubber::Length;
    const bool sized = head.body.kind == http::Extent::Kind::sized;
    stream_ = filter_within(scrubbing_, head.headers, head.body, coding,
                            http::WebSocketReader::Sender::server);
    if (!stream_) text_.emplace(scrubbing_, sized ? Length::fixed : Length::free);
    const bool may_resize = stream_ ? coding && !head.body.is_tunnel()
                                    : sized && scrubbing_.values.finder().may_shorten();
    prefers_whole_ = may_resize && !is_stream_of_messages(head.headers);
  }

  std::size_t held() const override { return stream_ ? stream_->held() : 0; }
  bool prefers_whole() const override { return prefers_whole_; }

  // A body that is clean, or that cannot be decoded here, is left to pass().
  std::optional<std::string> rewrite(std::string_view whole) override {
    const auto decoded = coding_ ? decode_whole(whole, *coding_) : Secret();
    if (!decoded) return std::nullopt;
    TextScrubber text(scrubbing_, TextScrubber::Length::free);
    const std::string_view clean = text.scrub(coding_ ? decoded->reveal() : whole, true);
    return text.has_changed() ? std::optional<std::string>(clean) : std::nullopt;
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
