// The files of the fleet's chains, as the database has them.
#pragma once

#include <string>
#include <vector>

#include "audit/filter.h"
#include "fleet/headquarters.h"

namespace egret::fleet {

struct StoredFile {
  std::uint64_t id = 0;
  std::string run;
  std::uint64_t part = 0;
  std::string name;  // Its path within a log's folder. It is made here, and so is safe.
  std::uint64_t size = 0;
  audit::Sequence first = 0;
  audit::Sequence records = 0;
  bool is_pruned = false;
  bool is_last = false;  // Of its chain, so far.

  // Of its gateway.
  bool has_left = false;
  bool is_silent = false;
  std::string signing_key;
  std::string endorsement;

  bool is_live() const { return is_last && !has_left && !is_silent; }
};

// Those that could hold what `filter` wants, by run and then in their order.
Result<std::vector<StoredFile>> list_stored_files(Headquarters& fleet, const audit::Filter& filter);

// Writes its lines, from the record `from` on.
Status fetch_lines(Headquarters& fleet, const StoredFile& file, audit::Sequence from, const Fd& to);

// Whatever was received before this time may have been pruned. Empty if nothing has been.
Result<std::string> pruning_horizon(Headquarters& fleet);

}  // namespace egret::fleet
