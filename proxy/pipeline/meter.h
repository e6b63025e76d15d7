#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "audit/record.h"

namespace egret::proxy {

// Counts of one agent's records, for monitoring. No key is text that an agent chose.
struct Meter {
  using Counts = std::map<std::string, std::uint64_t, std::less<>>;
  static constexpr std::array<std::uint64_t, 10> duration_bounds_ms{
      5, 25, 100, 250, 1'000, 2'500, 10'000, 30'000, 120'000, 600'000};

  std::uint64_t allowed = 0;
  Counts denied;   // By reason.
  Counts refused;  // Connections that carried no request, by reason.
  Counts credentials;
  Counts findings;
  std::array<std::uint64_t, 4> outcomes{};  // By audit::Outcome.
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_in = 0;
  std::array<std::uint64_t, duration_bounds_ms.size() + 1> durations{};
  std::uint64_t total_duration_ms = 0;

  void count(const audit::RequestRecord& request);
  void count(const audit::OutcomeRecord& outcome);
  void count_refused(std::string_view reason);
};

}  // namespace egret::proxy
