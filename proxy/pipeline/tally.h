#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "audit/record.h"

namespace egret::proxy {

// What a run did, in brief and in bounded memory. The log has all of it.
struct Tally {
  static constexpr std::size_t max_kinds = 10;
  static constexpr std::size_t max_notices = 50;

  struct Denied {
    std::string what;
    std::string reason;
    std::string detail;
    std::string suggested_rule;
    std::size_t count = 1;
  };

  std::size_t requests = 0;
  std::size_t denied_requests = 0;
  std::size_t expected_denials = 0;  // Those of them that the policy calls quiet.
  std::size_t observed = 0;          // Requests that only `mode: observe` allowed.
  std::size_t tunnels = 0;
  std::size_t denied_connections = 0;
  std::vector<Denied> denials;  // The first kinds, in the order of their appearance.
  std::size_t other_denials = 0;
  std::set<std::string> notices;

  void count(const audit::RequestRecord& request);
  void add(Denied denied);
};

}  // namespace egret::proxy
