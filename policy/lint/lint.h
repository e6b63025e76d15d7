// What `validate` warns of, beyond what every command does. Each remark is sure of its case, so
// having none is not a promise. A preset's own rules get none.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace egret::policy {

struct Remark {
  std::string position;
  std::string text;
};

// A credential, as far as rules are concerned.
struct Binding {
  std::string name;
  std::string position;
  const RuleSet* hosts = nullptr;
  bool allows_foreign = false;
  bool is_sent = true;  // False for a key that only signs.
};

// Rules, and parts of rules, that can never decide a request.
std::vector<Remark> find_dead_rules(const Policy& policy);

// Rules that let data reach people whom their writer did not choose.
std::vector<Remark> find_open_rules(const Policy& policy, std::span<const Binding> credentials);

// Credentials that no rule lets out.
std::vector<Remark> find_idle_credentials(const Policy& policy,
                                          std::span<const Binding> credentials);

// The rule under `deny`, or with `Verdict::ask` under `ask`, that takes every request with this
// method that `rule` matches. It may be the base policy's. An empty method is any.
const Rule* overruling(const Policy& policy, Verdict verdict, const Rule& rule,
                       std::string_view method);

}  // namespace egret::policy
