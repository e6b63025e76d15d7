// Where agents have been able to write, and when.
//
// This is what tells an operator's file from an agent's when egret has never seen the file before.
// It rests on a file's times of birth and of last change, which only the kernel can set.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/file.h"
#include "cli/trust/table.h"

namespace egret::cli::trust {

using Moment = std::int64_t;  // Nanoseconds since 1970.

Moment present();

// Returns when any change to a file will be stamped later than `moment`.
void await_stamps_after(Moment moment);

// No later than the stamp of any change from now on, and later than that of any change made before
// this process began. It seldom has to wait.
Moment earliest_new_stamp();

class WriteHistory {
 public:
  // Nothing if the rows are not ones that rows() could have made.
  static std::optional<WriteHistory> from_rows(const std::vector<Row>& rows);
  std::vector<Row> rows() const;

  // `place` is a file or a folder, with links resolved. A run that never ends goes on for ever.
  void run_started(const Path& place, Moment now);
  void run_ended(const Path& place, Moment now);

  // Whether any run could write the file at `path`, or a link on the way to it.
  bool could_write(const Path& path) const;

  // The same, and by its times it may have been made, changed or moved there during such a run.
  bool may_have_written(const Path& path) const;

  // Whether a link on the way to `folder` may have been made during such a run.
  bool may_have_linked(const Path& folder) const;

  // Whether `path`, which has no link in it, is in a place that some run could write.
  bool has_held(const Path& path) const;

  // The places that hold `link`, a real path, and that a run could write while the link existed.
  // Its own time of change clears nothing: moving the folder around it leaves that as it was.
  std::vector<Path> places_that_held(const Path& link) const;

 private:
  struct Period {
    Moment from = 0;
    Moment to = 0;
  };
  struct Place {
    unsigned live_runs = 0;
    std::vector<Period> periods;  // Oldest first. The last is open while a run is live.
  };
  struct Step;

  static std::vector<Step> steps_to(const Path& path);
  std::vector<Period> periods_for(const Step& step) const;
  bool was_exposed(const Step& step, Moment since) const;

  std::map<Path, Place> places_;
};

}  // namespace egret::cli::trust
