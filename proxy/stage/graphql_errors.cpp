#include "proxy/stage/graphql_errors.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "policy/deep/judge.h"

namespace egret::proxy {
namespace {

bool is_graphql_in_json(const Request& request) {
  const bool is_endpoint =
      request.head.path().ends_with("/graphql") || request.is_read_as(policy::Subject::graphql);
  const auto names_json = [&request](std::string_view header) {
    return contains(to_lower(request.head.headers.find(header).value_or("")), "json");
  };
  return is_endpoint && (request.method() == "POST" || request.method() == "GET") &&
         (names_json("accept") || names_json("content-type"));
}

}  // namespace

std::optional<Denial> GraphqlErrors::inspect(Request& request) const {
  if (request.dialect == nullptr && is_graphql_in_json(request)) request.dialect = this;
  return std::nullopt;
}

std::optional<Reply> GraphqlErrors::refusal(const Request& /*request*/, const Denial& denial,
                                            std::string_view message) const {
  std::string quoted;
  append_json_string(quoted, message);
  Reply reply{.head = {.status = denial.status,
                       .reason = fmt::format("Forbidden (egret denied it: {})", denial.reason)}};
  reply.body =
      fmt::format(R"({{"error":{{"type":"egret_denied","message":{0}}},)"
                  R"("errors":[{{"message":{0},"extensions":{{"code":"EGRET_DENIED"}}}}]}})"
                  "\n",
                  quoted);
  reply.head.headers.add("Content-Type", "application/json");
  reply.head.headers.add("X-Content-Type-Options", "nosniff");
  return reply;
}

}  // namespace egret::proxy
