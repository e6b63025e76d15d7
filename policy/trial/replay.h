// The logged calls that a policy would decide differently, in groups. Its memory is bounded.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "policy/trial/logged_call.h"

namespace egret::policy {

// What the rules made of a call.
enum class Fate { allow, observed, ask, deny, unknown };

std::string_view name_of(Fate fate);

// How a logged call was decided.
struct Past {
  Fate fate = Fate::deny;
  bool has_findings = false;    // One of which, and no rule, may be why it was held.
  bool was_unreadable = false;  // It was denied because its body could not be read.
};

class Replay {
 public:
  static constexpr std::size_t max_groups = 10'000;

  // Calls that differ only in their ids, and whose fate changes alike.
  struct Group {
    std::size_t count = 0;
    Fate was = Fate::deny;
    Fate now = Fate::deny;
    Ruling ruling;  // These two are the first call's.
    LoggedCall example;
    std::string pattern;   // Its path with `*` for each id, if the group has several paths.
    bool is_rest = false;  // It holds all of these two fates that came after `max_groups`.
  };

  explicit Replay(const Policy& policy) : policy_(policy) {}

  void add(const LoggedCall& call, const Past& past);

  // The changes, and then what cannot be told. Each has the largest group first.
  std::vector<const Group*> groups() const;

  std::size_t replayed() const { return replayed_; }
  std::size_t changed() const { return changed_; }
  std::size_t unknown() const { return unknown_; }

 private:
  const Policy& policy_;
  std::map<std::string, Group> groups_;
  std::size_t replayed_ = 0;
  std::size_t changed_ = 0;
  std::size_t unknown_ = 0;
};

}  // namespace egret::policy
