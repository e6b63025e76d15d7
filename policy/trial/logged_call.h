// A request, a tunnel or a call of `egret mcp` as the log has it, and how a policy would decide it
// now.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/deep/judge.h"

namespace egret::policy {

struct LoggedCall {
  std::string method;
  Destination destination;
  std::string path;
  std::string parameters;
  Carriage carriage = Carriage::http;
  std::optional<std::string> local_server;  // If set, none of the above is.
  std::vector<Act> acts;
  std::vector<std::string> other_methods;  // From headers that override the method.

  // Each is false if the log shortened or concealed some of that part.
  bool has_host = true;
  bool has_path = true;  // With the method.
  bool has_parameters = true;
  bool has_acts = true;

  Query query() const { return {method, destination, path, carriage}; }
};

// It is not certain wherever the answer might hang on what the log lacks. `detail` then says what.
Ruling judge_again(const Policy& policy, const LoggedCall& call);

}  // namespace egret::policy
