#include "cli/trust/write_history.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <deque>
#include <limits>
#include <thread>

#include "base/text.h"

namespace egret::cli::trust {
namespace {

constexpr Moment one_second = 1'000'000'000;
constexpr Moment for_ever = std::numeric_limits<Moment>::max();
constexpr std::size_t max_periods = 32;  // Older ones merge, which only makes egret ask more.
constexpr std::size_t places_before_pruning = 1000;
constexpr int max_links = 40;  // The kernel's own limit.

Moment read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * one_second + now.tv_nsec;
}

Moment moment_of(const statx_timestamp& stamp) { return stamp.tv_sec * one_second + stamp.tv_nsec; }

// Some file systems round their times down, by as much as two seconds.
Moment latest_reading_of(const statx_timestamp& stamp) {
  return moment_of(stamp) + (stamp.tv_nsec == 0 ? 2 * one_second : 0);
}

const Moment process_began = read_clock(CLOCK_REALTIME);

}  // namespace

Moment present() { return read_clock(CLOCK_REALTIME); }

// Files are stamped from the coarse clock, which lags by up to a tick.
void await_stamps_after(Moment moment) {
  for (int waits = 0; waits < 100 && read_clock(CLOCK_REALTIME_COARSE) <= moment; ++waits) {
    std::this_thread::sleep_for(std::chrono::microseconds(250));
  }
}

Moment earliest_new_stamp() {
  await_stamps_after(process_began);
  return read_clock(CLOCK_REALTIME_COARSE);
}

// A folder, link or file that the kernel passes on its way along a path. What cannot be examined
// is a file that may have changed at any time.
struct WriteHistory::Step {
  Path path;
  bool folder = false;
  bool link = false;
  bool has_other_names = false;
  Moment born = 0;
  Moment changed = for_ever;
};

std::vector<WriteHistory::Step> WriteHistory::steps_to(const Path& path) {
  std::vector<Step> steps;
  std::deque<Path> ahead(path.begin(), path.end());
  Path here = "/";
  for (int links = 0; !ahead.empty() && links <= max_links;) {
    const Path next = (here / ahead.front()).lexically_normal();
    ahead.pop_front();
    Step& step = steps.emplace_back(Step{.path = next.has_filename() ? next : next.parent_path()});
    struct statx info {};
    if (::statx(AT_FDCWD, step.path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
                &info) != 0) {
      break;
    }
    step.folder = S_ISDIR(info.stx_mode);
    step.link = S_ISLNK(info.stx_mode);
    step.has_other_names = !step.folder && info.stx_nlink > 1;
    if ((info.stx_mask & STATX_BTIME) != 0) step.born = moment_of(info.stx_btime);
    step.changed = latest_reading_of(info.stx_ctime);
    if (step.link) {
      std::error_code failure;
      const Path target = std::filesystem::read_symlink(step.path, failure);
      if (failure) step.changed = for_ever;
      ahead.insert(ahead.begin(), target.begin(), target.end());
      ++links;
    } else {
      here = step.path;
    }
  }
  return steps;
}

std::optional<WriteHistory> WriteHistory::from_rows(const std::vector<Row>& rows) {
  WriteHistory history;
  for (const Row& row : rows) {
    if (row.size() < 4 || row.size() % 2 != 0) return std::nullopt;
    const auto live_runs = parse_number<unsigned>(row[1]);
    if (!live_runs) return std::nullopt;
    Place& place = history.places_[row[0]];
    place.live_runs = *live_runs;
    for (std::size_t i = 2; i < row.size(); i += 2) {
      const auto from = parse_number<Moment>(row[i]);
      const auto to = parse_number<Moment>(row[i + 1]);
      if (!from || !to) return std::nullopt;
      place.periods.push_back({*from, *to});
    }
  }
  return history;
}

std::vector<Row> WriteHistory::rows() const {
  std::vector<Row> rows;
  for (const auto& [path, place] : places_) {
    // Scratch workspaces would otherwise pile up without end.
    const bool prunable = places_.size() > places_before_pruning && place.live_runs == 0;
    if (prunable && ::access(path.c_str(), F_OK) != 0 && errno == ENOENT) continue;
    Row& row = rows.emplace_back(Row{path.native(), std::to_string(place.live_runs)});
    for (const Period& period : place.periods) {
      row.insert(row.end(), {std::to_string(period.from), std::to_string(period.to)});
    }
  }
  return rows;
}

void WriteHistory::run_started(const Path& place, Moment now) {
  auto& [live_runs, periods] = places_[place];
  if (live_runs++ == 0) periods.push_back({now, for_ever});
  if (periods.size() > max_periods) {
    periods[1].from = std::min(periods[0].from, periods[1].from);
    periods.erase(periods.begin());
  }
}

void WriteHistory::run_ended(const Path& place, Moment now) {
  const auto found = places_.find(place);
  if (found == places_.end() || found->second.live_runs == 0) return;
  if (--found->second.live_runs == 0) found->second.periods.back().to = now;
}

// A folder that is itself the place is a mount point to that run, which cannot move it. A file with
// other names may have one in any place.
std::vector<WriteHistory::Period> WriteHistory::periods_for(const Step& step) const {
  std::vector<Period> periods;
  for (const auto& [path, place] : places_) {
    const bool inside = step.path == path ? !step.folder : is_within(step.path, path);
    if (inside || step.has_other_names) {
      periods.insert(periods.end(), place.periods.begin(), place.periods.end());
    }
  }
  return periods;
}

// Only the last change has a time, so any period since the step's birth may hold an earlier one.
bool WriteHistory::was_exposed(const Step& step, Moment since) const {
  return std::ranges::any_of(periods_for(step), [&](const Period& period) {
    return period.from <= step.changed && period.to >= std::max(step.born, since);
  });
}

bool WriteHistory::could_write(const Path& path) const {
  return std::ranges::any_of(
      steps_to(path), [&](const Step& step) { return !step.folder && !periods_for(step).empty(); });
}

bool WriteHistory::may_have_written(const Path& path) const {
  const auto steps = steps_to(path);
  // Moving a folder moves only what it already held.
  Moment oldest = for_ever;
  for (const Step& step : steps) oldest = step.folder ? oldest : std::min(oldest, step.born);
  return std::ranges::any_of(steps, [&](const Step& step) { return was_exposed(step, oldest); });
}

bool WriteHistory::may_have_linked(const Path& folder) const {
  return std::ranges::any_of(steps_to(folder),
                             [&](const Step& step) { return step.link && was_exposed(step, 0); });
}

bool WriteHistory::has_held(const Path& path) const {
  return std::ranges::any_of(places_,
                             [&path](const auto& place) { return is_within(path, place.first); });
}

std::vector<Path> WriteHistory::places_that_held(const Path& link) const {
  const auto steps = steps_to(link);
  const auto step = std::ranges::find(steps, link, &Step::path);
  const Moment born = step == steps.end() ? 0 : step->born;
  std::vector<Path> found;
  for (const auto& [path, place] : places_) {
    if (is_within(link, path) && place.periods.back().to >= born) found.push_back(path);
  }
  return found;
}

}  // namespace egret::cli::trust
