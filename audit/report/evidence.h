#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "audit/report/exchange.h"

namespace egret::audit::report {

// One record, as a report cites it. None of its texts is printable yet.
struct Citation {
  std::string run;
  std::int64_t seq = 0;
  Time time;
  std::string what;    // `POST example.com/path?query`, clipped.
  std::string result;  // `200, 3.1 MiB out` or `denied: no_rule`.
  std::uint64_t weight = 0;
};

// Any number of records in constant space: their totals, what they have in common, and a few of
// them.
struct Evidence {
  static constexpr std::size_t most_cited = 3;

  // The heaviest are cited, and among equals the first added.
  void add(const Exchange& exchange, std::uint64_t weight = 0);
  void add(const Evidence& other);

  std::uint64_t count = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_in = 0;
  Time first;
  Time last;
  std::string run;          // Empty unless all have the same,
  std::string host;         // and so is this.
  std::string path;         // What all their paths start with,
  bool whole_path = false;  // and whether that is all of each.
  std::vector<Citation> cited;
};

}  // namespace egret::audit::report
