#include "proxy/stage/mcp_lists.h"

#include "base/text.h"
#include "http/coding.h"
#include "proxy/agent.h"
#include "proxy/mcp/framings.h"
#include "proxy/mcp/offer.h"

namespace egret::proxy {
namespace {

bool has_type(const http::ResponseHead& response, std::string_view word) {
  return contains(to_lower(response.headers.find("content-type").value_or("")), word);
}

// A rule about a whole host also covers its pages and downloads.
bool may_carry_list(const Request& request, const http::ResponseHead& response) {
  return request.is_read_as(policy::Subject::mcp) && response.status / 100 == 2 &&
         !response.body.is_empty() &&
         (request.method() == "POST" || has_type(response, "json") ||
          has_type(response, "text/event-stream"));
}

class ListScreening final : public ResponseFilter {
 public:
  ListScreening(const Request& request, bool has_events, Findings& findings)
      : request_(request),
        findings_(findings),
        path_(request.head.path()),
        name_(request.destination.url() + path_.substr(0, path_.find_last_not_of('/') + 1)),
        pins_(pins_tools_at(path_)),
        framing_((has_events ? mcp::edit_events : mcp::edit_whole_body)(
            std::bind_front(&ListScreening::edit, this), mcp::max_message_size)) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    return framing_->pass(bytes, last);
  }
  std::size_t held() const override { return framing_->held(); }
  bool prefers_whole() const override { return false; }
  std::optional<std::string> rewrite(std::string_view /*whole*/) override { return std::nullopt; }
  void filter_trailers(http::Headers& /*trailers*/) override {}

 private:
  policy::Query post_to(std::string_view path) const {
    return {"POST", request_.destination, path};
  }

  bool pins_tools_at(std::string_view path) const {
    const policy::Query query = post_to(path);
    return policy::pins_tools(request_.agent->policy, {&query});
  }

  // In the HTTP+SSE transport a stream first names where its calls go, and the rules there count.
  void follow_endpoint(std::string_view url) {
    const std::string path = path_of(url.substr(0, url.find_first_of("?#")));
    const policy::Query query = post_to(path);
    if (path.starts_with('/') && path.size() <= http::max_head_size &&
        policy::has_mcp_rules(request_.agent->policy, {&query})) {
      path_ = path;
      pins_ = pins_ || pins_tools_at(path);
    }
  }

  // A URL's path, as the client resolves it. Empty if it has another origin.
  std::string path_of(std::string_view url) const {
    if (const auto mark = url.find("://"); mark != std::string_view::npos) {
      const Destination& own = request_.destination;
      const auto end = std::min(url.find('/', mark + 3), url.size());
      const auto named = Destination::parse(own.scheme, url.substr(mark + 3, end - mark - 3));
      return named && *named == own ? std::string(url.substr(end)) : "";
    }
    if (url.empty() || url.starts_with('/')) return std::string(url);
    if (url.starts_with("./")) url.remove_prefix(2);
    return path_.substr(0, path_.rfind('/') + 1).append(url);
  }

  std::optional<std::string> edit(std::string_view message, std::string_view event) {
    if (std::exchange(is_first_, false) && event == "endpoint") follow_endpoint(message);
    const policy::Query calls = post_to(path_);
    const mcp::Offer offer{*request_.agent, {&calls}, name_, pins_};
    return offer.screen(message, findings_);
  }

  const Request& request_;
  Findings& findings_;
  std::string path_;        // Where its calls go.
  const std::string name_;  // The server's, for pins and people.
  bool pins_;
  bool is_first_ = true;
  std::unique_ptr<BodyFilter> framing_;
};

}  // namespace

std::optional<Denial> McpLists::inspect(Request& request) const {
  if (!request.is_read_as(policy::Subject::mcp)) return std::nullopt;
  request.head.headers.remove("accept-encoding");
  request.head.headers.add("Accept-Encoding", "identity");
  return std::nullopt;
}

Status McpLists::filter_head(const Request& request, http::ResponseHead& response,
                             Findings& /*findings*/) const {
  if (!may_carry_list(request, response)) return {};
  if (const auto coding = http::coding_of(response.headers); !coding || *coding)
    return error("it compressed an MCP response, though it was asked not to");
  if (response.status == 206 || response.headers.count("content-type") > 1)
    return error("its MCP response is partial, or has more than one Content-Type");
  // The length is not known until the lists have been read.
  response.headers.remove("content-length");
  response.body = {http::Extent::Kind::open};
  return {};
}

Result<std::unique_ptr<ResponseFilter>> McpLists::open_body(const Request& request,
                                                            const http::ResponseHead& response,
                                                            Findings& findings) const {
  if (!may_carry_list(request, response)) return nullptr;
  const std::string_view type = response.headers.find("content-type").value_or("");
  const bool has_events = has_type(response, "text/event-stream");
  if (has_events && (!istarts_with(type, "text/event-stream") || has_type(response, "json")))
    return error("its MCP response has an ambiguous Content-Type");
  return std::make_unique<ListScreening>(request, has_events, findings);
}

}  // namespace egret::proxy
