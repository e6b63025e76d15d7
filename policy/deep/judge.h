// The last word on a request: Policy::decide(), narrowed by what the request does. The gateway,
// `egret mcp`, and `policy explain`, `test` and `replay` all ask here. No I/O.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/deep/message.h"
#include "policy/policy.h"

namespace egret::policy {

struct Ruling {
  // Its reason may also be `body_unreadable`.
  Decision decision;

  Subjects read_as;
  std::vector<Act> acts;     // Each once, without its arguments.
  std::vector<Act> refused;  // Those that were not plainly allowed.

  // Unless it is plainly allowed, and if there is more to say than the reason: a clause, which may
  // quote an act's name.
  std::string detail;

  // Whether an `allow` rule is about it, or names its act, and has a condition that it fails.
  bool fails_condition = false;

  // False if a logged request lacks what a rule must see. The decision is then to deny.
  bool is_certain = true;

  // Adds what a ruling found that is no stricter, on the same request by another method.
  void take_in(const Ruling& other);

  // For a WebSocket's upgrade: whether each of its client's messages must be judged too.
  bool reads_frames() const {
    return read_as.has(Subject::model) || read_as.has(Subject::provider_tool);
  }
};

// How much of a body judge() will want to see.
enum class Appetite { nothing, push_commands, whole };

// Whether judge() could say more of this request than Policy::decide(). Cheap.
bool may_look_deeper(const Policy& policy, const Query& query, bool has_body);

// For a request that has a body, of `size` bytes if that is known.
Appetite appetite_of(const Policy& policy, const Query& query, const http::Headers& headers,
                     std::optional<std::uint64_t> size);

Ruling judge(const Policy& policy, const Message& message);

// The narrowest rule that would allow what a ruling of `no_rule` refused, as text that
// Policy::allow_typed() takes. Empty if no one rule can say it.
std::string suggest_rule(const Query& query, const Ruling& ruling);

// A text that differs between two policies if they might judge a WebSocket's messages differently.
std::string terms_for_frames(const Policy& policy, const Query& query);

// Where an MCP client's messages go.
struct McpServer {
  const Query* endpoint = nullptr;  // A POST, or else
  std::string_view local_name;      // the name of a server behind `egret mcp`.
};

// One JSON-RPC message, or a batch, for a local server. Only an `mcp` rule allows one.
Ruling judge_local(const Policy& policy, std::string_view server, std::string_view message);
std::string suggest_local_rule(std::string_view server, const Ruling& ruling);

// The same for acts that the log has.
Ruling judge_local_again(const Policy& policy, std::string_view server, std::span<const Act> acts);

// Whether any `mcp` rule is about the server, so that its lists must be filtered.
bool has_mcp_rules(const Policy& policy, const McpServer& server);

// Whether a list should keep a tool, resource or prompt: some use of it would not be denied.
bool is_offered(const Policy& policy, const McpServer& server, const Act& act);

// Whether a rule about the server has `pin: true`.
bool pins_tools(const Policy& policy, const McpServer& server);

}  // namespace egret::policy
