// Events, found through the index and read from the log. They are the ones that a LogReader gives.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "audit/index/index.h"

namespace egret::audit::index {

// Returns whether it wants more.
using EventSink = std::function<bool(Event)>;

enum class Direction { oldest_first, newest_first };

Status each_event(Index& index, const Filter& filter, Direction direction, const EventSink& take);

// The policy file that an agent first had in a run. Empty if it had none.
Result<std::string> policy_file_of(Index& index, std::string_view run, std::string_view agent);

// Gives each event once, and a request only when it has ended. It keeps its place by the log's own
// names and offsets, so the index may be rebuilt between calls.
class Follower {
 public:
  // Gives what `index` has that no earlier one had, oldest first.
  Status catch_up(Index& index, const Filter& filter, const EventSink& take);

 private:
  bool begun_ = false;
  std::map<std::string, std::int64_t> passed_;            // Bytes, by file.
  std::multimap<std::string, std::int64_t> in_progress_;  // Offsets, by file.
};

}  // namespace egret::audit::index
