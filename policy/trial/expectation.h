// A policy's `tests`.
#pragma once

#include <string>
#include <vector>

#include "config/node.h"
#include "policy/trial/sample.h"

namespace egret::policy {

struct Expectation {
  std::string position;
  std::string name;  // May be empty.
  Sample sample;
  Verdict verdict = Verdict::deny;
  std::string_view reason;  // Empty for any.

  static Result<std::vector<Expectation>> read_all(const config::Node& list);

  bool is_met_by(const Decision& decision) const;
};

// The policy as it will be once it no longer observes. Under `mode: observe` no test of `no_rule`
// could pass, and every test of `allow` would. A base stays as its administrator has it.
Policy as_enforced(Policy policy);

}  // namespace egret::policy
