#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "audit/event.h"
#include "audit/format.h"
#include "base/result.h"
#include "policy/path_pattern.h"
#include "policy/rule.h"

namespace egret::audit {

// 1 for a denial, or as many as a `suppressed` one stands for. Otherwise 0.
std::int64_t denials_in(const Event& event);

// Whether only `mode: observe` allowed it.
bool is_observed(const Event& event);

// Not those that a run's start lists, which it has whether or not it uses them.
std::span<const std::string> credentials_used_by(const Event& event);

// Which events a query wants. An event must pass every member that is set, and passes a list by
// matching any one of its entries.
struct Filter {
  bool denied = false;
  bool observed = false;
  std::vector<std::string> agents;
  std::vector<std::string> runs;
  std::vector<std::string> credentials;
  std::vector<std::string> findings;
  std::vector<std::string> acts;  // `*` is any text, and a kind alone is every act of that kind.
  std::vector<policy::Rule> hosts;
  std::vector<policy::PathPattern> paths;
  std::optional<Time> since;  // Both ends are included.
  std::optional<Time> until;

  // Hosts and paths are typed as in a `deny` rule and match as broadly, so that a request cannot
  // hide from a query behind an odd spelling.
  Status add_host(std::string_view typed);
  Status add_path(std::string_view typed);

  // A quick test that spares parsing most records. It passes all that matches() does, and is the
  // one that looks at the time.
  bool may_match(const Frame& frame) const;
  bool matches(const Event& event) const;

  // The same for a request's intent, to which its outcome may yet add findings, acts or a
  // refusal.
  bool matches_before_outcome(const Event& event) const;
  bool depends_on_outcome() const;
  bool wants_act(std::string_view act) const;
  bool wants_run(std::string_view run) const;
  bool wants_host(std::string_view host, std::int64_t port) const;
  bool wants_path(std::string_view path) const;

 private:
  mutable TimestampFormatter since_text_;
  mutable TimestampFormatter until_text_;
};

}  // namespace egret::audit
