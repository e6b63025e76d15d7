// The requests that belong to a git repository, or to an MCP or GraphQL endpoint.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/deep/act.h"
#include "policy/rule.h"

namespace egret::policy {

struct Places {
  std::string text;  // The endpoint in its canonical form, without its key.
  std::optional<std::string> local_server;
  std::vector<Rule> exact;  // Where honest clients go, with the methods that they use.
  std::vector<Rule> broad;  // Wherever its server might take a request for the same.

  // `target` is `[http://]HOST[:PORT][/PATH]`, or for MCP `stdio[/NAME]`.
  static Result<Places> of(Subject endpoint, std::string_view target, Effect effect);
};

// The same requests by any method, read as a `deny` rule is.
Rule broadened(const Rule& rule);

// The repository that a request of git's is for: its path less `.git` and what follows.
std::optional<std::string_view> repository_in(std::string_view path);

}  // namespace egret::policy
