#include "proxy/stage/mcp_refusal.h"

#include "base/text.h"
#include "policy/deep/contents.h"
#include "proxy/limits.h"
#include "proxy/mcp/rpc.h"
#include "proxy/stage/deep_rules.h"

namespace egret::proxy {
namespace {

// A client of the older HTTP+SSE transport does not say this, and reads no POST's 200.
bool takes_answer_in_response(const Request& request) {
  const std::string_view accepted = request.head.headers.find("accept").value_or("");
  return contains(accepted, "text/event-stream") && contains(accepted, "application/json");
}

bool may_be_mcp(const Request& request) {
  return request.method() == "POST" &&
         (request.is_read_as(policy::Subject::mcp) || takes_answer_in_response(request) ||
          request.head.headers.find("mcp-protocol-version"));
}

}  // namespace

// The id is in the body, which nobody else reads if the host or the path is refused.
PrefixTest McpRefusal::needs_prefix(const Request& request) const {
  if (!request.decision.denied() || request.head.expects_continue || !may_be_mcp(request))
    return {};
  return [](std::string_view start) { return start.size() >= limits::prescanned_body_size; };
}

std::optional<Denial> McpRefusal::inspect(Request& request) const {
  if (request.dialect == nullptr && may_be_mcp(request)) request.dialect = this;
  return std::nullopt;
}

std::optional<Reply> McpRefusal::refusal(const Request& request, const Denial& denial,
                                         std::string_view message) const {
  const policy::Message sent = message_of(request, request.method());
  policy::Contents contents(sent);
  const auto text = contents.text();
  const auto callers = mcp::Callers::of_requests(text ? *text : "");
  if (!callers.is_rpc && !request.is_read_as(policy::Subject::mcp)) return std::nullopt;

  // With a 200 nobody may be left waiting. Any other status fails the whole message.
  const bool answers_all =
      !callers.ids.empty() && callers.is_whole && takes_answer_in_response(request);
  Reply reply{{.status = answers_all ? 200 : 403, .reason = answers_all ? "OK" : "Forbidden"},
              callers.error(denial.reason, message)};
  reply.head.headers.add("Content-Type", "application/json");
  return reply;
}

}  // namespace egret::proxy
