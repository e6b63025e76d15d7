#include "cli/audit_query.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "audit/index/events.h"
#include "audit/index/totals.h"
#include "audit/log_reader.h"
#include "base/text.h"
#include "cli/audit_source.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

// Prints events from the index or, where there can be none, straight from the files.
class EventListing {
 public:
  EventListing(const LogSource& log, const audit::Filter& filter, const QueryOptions& options)
      : log_(log), filter_(filter), options_(options) {}

  // Prints all that there is for now, and returns whether there was any.
  Result<bool> print_news() {
    printed_ = false;
    const Status read = reader_ ? read_files(*reader_) : read_index();
    if (printer_) printer_->flush();
    if (!read) return read.error();
    printer();  // CSV has its heading even with no rows.
    warn_of_unreadable_lines(std::exchange(unreadable_, 0));
    begun_ = true;
    return printed_;
  }

 private:
  EventPrinter& printer() {
    if (!printer_) printer_ = options_.output.event_printer();
    return *printer_;
  }

  bool take(const audit::Event& event) {
    printed_ = true;
    printer().add(event);
    return true;
  }

  Status read_index() {
    const auto work = [this](audit::index::Index& index) {
      const std::size_t all = index.unreadable_lines(filter_);
      unreadable_ += all - std::min(all, std::exchange(known_unreadable_, all));
      const auto sink = [this](const audit::Event& event) { return take(event); };
      if (options_.follow) return follower_.catch_up(index, filter_, sink);
      return each_event(index, filter_, audit::index::Direction::oldest_first, sink);
    };
    EGRET_ASSIGN(const bool indexed, log_.use_kept_index(work, printed_));
    if (indexed) return {};
    if (begun_) return error("cannot go on following; start again");
    const auto reading = options_.follow ? audit::Reading::follow : audit::Reading::snapshot;
    EGRET_ASSIGN(auto reader, audit::LogReader::open(log_.home(), filter_, reading));
    return read_files(reader_.emplace(std::move(reader)));
  }

  Status read_files(audit::LogReader& reader) {
    if (begun_) EGRET_TRY(reader.refresh());
    for (;;) {
      EGRET_ASSIGN(const auto event, reader.next());
      if (!event) break;
      take(*event);
    }
    unreadable_ = reader.take_unreadable();
    return {};
  }

  const LogSource& log_;
  const audit::Filter& filter_;
  const QueryOptions& options_;
  std::unique_ptr<EventPrinter> printer_;
  audit::index::Follower follower_;
  std::optional<audit::LogReader> reader_;
  bool begun_ = false;
  bool printed_ = false;
  std::size_t unreadable_ = 0;
  std::size_t known_unreadable_ = 0;
};

// Waits a moment, or longer where each look at the log is costly. False once nobody reads the
// output, as when `head` has had enough.
bool pause_for_more_events(std::chrono::steady_clock::duration last_look) {
  using std::chrono::milliseconds;
  const auto pause = std::clamp(std::chrono::duration_cast<milliseconds>(last_look * 10),
                                milliseconds(100), milliseconds(1000));
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, static_cast<int>(pause.count())) <= 0;
}

Status list_events(const LogSource& log, const audit::Filter& filter, const QueryOptions& options) {
  EventListing listing(log, filter, options);
  for (;;) {
    const auto start = std::chrono::steady_clock::now();
    EGRET_ASSIGN(const bool any, listing.print_news());
    if (!options.follow) {
      if (!any && options.output.is_table()) say("no events match");
      return {};
    }
    EGRET_TRY(finish_output());
    if (!pause_for_more_events(std::chrono::steady_clock::now() - start)) return {};
  }
}

Status list_totals(const LogSource& log, const audit::Filter& filter, const QueryOptions& options) {
  audit::index::Grouping grouping{.sort = options.sort};
  for (const auto& keys : options.group_by) {
    for (const auto key : split(keys, ',')) grouping.keys.emplace_back(trim(key));
  }
  EGRET_TRY(grouping.check());
  bool printed = false;
  const auto work = [&](audit::index::Index& index) -> Status {
    EGRET_ASSIGN(auto rows, totals(index, filter, grouping));
    EGRET_TRY(options.output.print_rows(rows, printed));
    warn_of_unreadable_lines(index.unreadable_lines(filter));
    return {};
  };
  return log.use_any_index(work, printed);
}

Status check_query(const QueryOptions& options) {
  const bool grouped = !options.group_by.empty();
  if (options.follow && options.filters.until) return error("give --follow or --until, not both");
  if (options.follow && (grouped || options.totals)) {
    return error("give --follow or {}, not both", grouped ? "--group-by" : "--totals");
  }
  if (grouped && options.totals) return error("give --group-by or --totals, not both");
  if (options.sort && !grouped) return error("--sort orders groups; give --group-by too");
  return options.output.check();
}

}  // namespace

std::vector<Parameter> QueryOptions::parameters() {
  auto all = filters.parameters();
  all.insert(all.begin(), {"--deny", &deny, "Only what was denied"});
  all.push_back({"-f,--follow", &follow, "Keep printing events as they happen"});
  all.push_back({"--group-by", &group_by, "Print totals for each host, agent, credential, day...",
                 "KEY", audit::index::group_keys()});
  all.push_back({"--sort", &sort, "Put the groups with most of this first, such as bytes_out",
                 "TOTAL", audit::index::total_names()});
  all.push_back({"--totals", &totals, "Print one row of totals"});
  for (auto& parameter : output.parameters()) all.push_back(std::move(parameter));
  return all;
}

Result<int> query_log(const Globals& globals, const QueryOptions& options) {
  EGRET_TRY(check_query(options));
  EGRET_ASSIGN(audit::Filter filter, options.filters.filter());
  filter.denied = options.deny;
  EGRET_ASSIGN(const auto log, LogSource::open(options.filters, globals, filter));
  const bool summed = options.totals || !options.group_by.empty();
  EGRET_TRY(summed ? list_totals(log, filter, options) : list_events(log, filter, options));
  return exit_success;
}

}  // namespace egret::cli
