// What a review found. Its texts hold what the agent wrote: none is printable yet.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/report/evidence.h"

namespace egret::audit::report {

// One reason to look at a destination.
struct Reason {
  std::string_view kind;  // A word from docs/report.md.
  std::string destination;
  double score = 0;  // Up to 100.
  std::string text;
  Evidence evidence;
  std::string finding;     // What all the records carry, where a filter can select by it.
  std::string credential;  // Likewise.
  bool denied = false;     // Likewise.
};

struct Item {
  std::string destination;
  int score = 0;
  std::vector<Reason> reasons;  // The strongest first.
};

struct Traffic {
  void add(const Exchange& exchange);
  void add(const Traffic& other);

  std::uint64_t allowed = 0;  // Requests and connections.
  std::uint64_t denied = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_in = 0;
};

struct DestinationTraffic {
  std::string destination;
  Traffic traffic;
};

struct CredentialUse {
  std::string credential;
  std::string destination;
  Traffic traffic;
};

// Traffic in equal steps of time, of which there are never more than `most_steps`.
struct Timeline {
  static constexpr std::size_t most_steps = 120;

  void add(const Exchange& exchange);

  Time start;
  std::chrono::seconds step{1};
  std::vector<Traffic> steps;
};

struct Report {
  std::optional<Time> first;  // Of the events under review. Empty if there are none.
  std::optional<Time> last;
  std::uint64_t baseline = 0;  // Allowed requests and connections before them.
  Traffic traffic;
  std::vector<Item> items;                       // The highest score first.
  std::vector<CredentialUse> credentials;        // By name, and then destination.
  std::vector<DestinationTraffic> destinations;  // The most bytes out first.
  Timeline timeline;
  std::size_t unreadable = 0;      // Lines that are not records.
  std::vector<std::string> notes;  // What limits this report.
};

}  // namespace egret::audit::report
