#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "audit/chain_parts.h"
#include "audit/event.h"
#include "audit/filter.h"
#include "audit/outcome_finder.h"

namespace egret::audit {

// What a reader does about requests that are still in progress in a live run.
enum class Reading {
  snapshot,  // Gives them as they stand.
  follow,    // Holds each back until it has ended.
};

// The events of one chain that pass a filter, with each request joined to its outcome. It checks
// no hashes. `filter` must outlive it.
class ChainReader {
 public:
  ChainReader(ChainParts file, const Filter& filter, Reading reading);

  // Nothing at the end of what had been written at the last refresh.
  Result<std::optional<Event>> next();

  Status refresh();
  bool expects_more() const { return reading_ == Reading::follow && file_.live(); }

  // How many lines it has passed over, since the last call, because they are not records.
  std::size_t take_unreadable() { return std::exchange(unreadable_, 0); }

 private:
  Result<std::optional<Event>> next_candidate();
  Result<std::optional<Event>> event_from(const Line& line);
  Result<std::optional<Event>> join(Event intent, Sequence sequence, std::uint64_t offset);
  Result<std::optional<Event>> release(Sequence request, std::uint64_t outcome_offset);
  Result<Event> finish(Event intent, std::uint64_t outcome_offset);
  Result<std::optional<Event>> record_at(std::uint64_t offset);

  ChainParts file_;
  const Filter& filter_;
  Reading reading_;
  LineReader lines_;
  OutcomeFinder outcomes_;
  std::map<Sequence, std::uint64_t> held_;  // The offsets of intents that wait for an outcome.
  std::size_t unreadable_ = 0;
  bool counted_torn_line_ = false;
};

}  // namespace egret::audit
