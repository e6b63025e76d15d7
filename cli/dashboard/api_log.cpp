// The routes that read the log.

#include <mutex>

#include "audit/index/events.h"
#include "audit/report/review.h"
#include "audit/time_range.h"
#include "base/text.h"
#include "cli/audit_report_view.h"
#include "cli/audit_source.h"
#include "cli/audit_verify_text.h"
#include "cli/dashboard/api.h"
#include "control/runs.h"

namespace egret::cli {
namespace {

using audit::index::Direction;
using audit::index::Index;

struct AskedFilter {
  FilterOptions options;
  audit::Filter filter;
};

Result<AskedFilter, WebReply> filter_asked_for(const ApiCall& call) {
  const auto all = [&call](const std::string& name) {
    return call.query.contains(name) ? call.query.at(name) : std::vector<std::string>();
  };
  AskedFilter asked{{all("agent"), all("run"), all("host"), all("path"), all("credential"),
                     all("finding"), call.parameter("last"), call.parameter("since"),
                     call.parameter("until")}};
  asked.options.acts = all("act");
  EGRET_ASSIGN(asked.options.observed, call.is_on("observed"));
  EGRET_ASSIGN(asked.filter, or_status(400, asked.options.filter()));
  EGRET_ASSIGN(asked.filter.denied, call.is_on("deny"));
  return asked;
}

Result<std::size_t, WebReply> count_asked_for(const ApiCall& call, const std::string& name,
                                              std::size_t usual) {
  constexpr std::size_t most = 1000;
  const auto typed = call.parameter(name);
  const std::size_t count = typed ? parse_number<std::size_t>(*typed).value_or(0) : usual;
  if (count < 1 || count > most)
    return WebReply::failure(400, fmt::format("{} takes a number from 1 to {}", name, most));
  return count;
}

// Where a page ends: a time, and how many events of that very time have been given. So it holds
// while the log grows, and when the index is rebuilt.
struct PageCursor {
  std::string time;
  std::size_t given = 0;

  std::string text() const { return fmt::format("{}~{}", time, given); }
  void pass(const audit::Event& event) {
    given = event.text("time") == time ? given + 1 : 1;
    time = event.text("time");
  }
};

Result<PageCursor> start_page_at(const std::string& typed, Direction direction,
                                 audit::Filter& filter) {
  const auto parts = split(typed, '~');
  const auto time = audit::parse_time(parts.front(), {});
  const auto given = parse_number<std::size_t>(parts.back());
  if (parts.size() != 2 || !time || !given || audit::timestamp(time->first) != parts.front())
    return error("cursor takes the `next` of an earlier page");
  const audit::Time at = time->first;
  if (direction == Direction::oldest_first) filter.since = std::max(filter.since.value_or(at), at);
  if (direction == Direction::newest_first) filter.until = std::min(filter.until.value_or(at), at);
  return PageCursor{std::string(parts.front()), *given};
}

// Sends each event of the log once it is whole, and each listing whenever it has changed.
class EventFeed {
 public:
  EventFeed(const ApiCall& call, LogSource log, audit::Filter filter)
      : state_folder_(call.state_folder),
        fleet_(call.fleet),
        log_(std::move(log)),
        filter_(std::move(filter)) {}

  // What the log has by now is left out.
  Status pass_the_past() {
    audit::Filter nothing;
    nothing.since = audit::current_time() + std::chrono::hours(1);
    return catch_up(nothing, [](const audit::Event&) { return true; });
  }

  void run(const control::WebStream& client) {
    constexpr std::chrono::milliseconds interval{300};
    constexpr int looks_between_signs_of_life = 50;
    const auto send = [&](std::string_view name, const std::string& json) {
      return is_open_ = is_open_ && client.send(fmt::format("event: {}\ndata: {}\n\n", name, json));
    };
    for (int look = 1; is_open_; ++look) {
      for (const auto& [name, items] :
           {std::pair("agents", status_rows_of(fleet_.get(), state_folder_, false)),
            std::pair("approvals", held_requests_of(fleet_.get(), state_folder_))}) {
        if (!items) continue;
        const std::string json = listing(name, *items).json();
        if (std::exchange(last_sent_[name], json) != json) send(name, json);
      }
      const Status read =
          catch_up(filter_, [&](const audit::Event& event) { return send("audit", event.json()); });
      if (!read)
        return static_cast<void>(send("error", WebReply::failure(500, read.error().message).body));
      if (look % looks_between_signs_of_life == 0) is_open_ = is_open_ && client.send(":\n\n");
      is_open_ = is_open_ && client.pause(interval);
    }
  }

 private:
  Status catch_up(const audit::Filter& filter, const audit::index::EventSink& take) {
    bool has_sent = false;
    const auto sink = [&](audit::Event event) { return has_sent = true, take(std::move(event)); };
    return log_.use_any_index([&](Index& index) { return follower_.catch_up(index, filter, sink); },
                              has_sent);
  }

  Path state_folder_;
  std::shared_ptr<const FleetAccess> fleet_;
  LogSource log_;
  audit::Filter filter_;
  audit::index::Follower follower_;
  std::map<std::string, std::string> last_sent_;
  bool is_open_ = true;
};

// Both read the whole log, and one at a time is enough of that.
std::mutex whole_log_turn;

}  // namespace

WebReply get_audit(const ApiCall& call) {
  EGRET_ASSIGN(AskedFilter asked, filter_asked_for(call));
  EGRET_ASSIGN(const std::size_t limit, count_asked_for(call, "limit", 100));
  const std::string order = call.parameter("order").value_or("oldest");
  if (order != "oldest" && order != "newest")
    return WebReply::failure(400, "order takes oldest or newest");
  const Direction direction = order == "oldest" ? Direction::oldest_first : Direction::newest_first;
  const auto typed = call.parameter("cursor");
  EGRET_ASSIGN(
      const PageCursor start,
      or_status(400, typed ? start_page_at(*typed, direction, asked.filter) : PageCursor()));
  EGRET_ASSIGN(const LogSource log,
               or_status(500, LogSource::open(asked.options, call.fleet, asked.filter)));

  control::Message page;
  const auto read_page = [&](Index& index) -> Status {
    std::vector<audit::Event> events;
    PageCursor cursor;
    bool has_more = false;
    EGRET_TRY(each_event(index, asked.filter, direction, [&](audit::Event event) {
      has_more = events.size() == limit;
      if (has_more) return false;
      cursor.pass(event);
      if (cursor.time != start.time || cursor.given > start.given)
        events.push_back(std::move(event));
      return true;
    }));
    page = listing("events", events);
    page.set("next", has_more ? cursor.text() : control::Message::Value(control::Message::Json()));
    return {};
  };
  EGRET_TRY(or_status(500, log.use_any_index(read_page, false)));
  return {200, page.json()};
}

WebReply get_events(const ApiCall& call) {
  EGRET_ASSIGN(AskedFilter asked, filter_asked_for(call));
  EGRET_ASSIGN(LogSource log,
               or_status(500, LogSource::open(asked.options, call.fleet, asked.filter)));
  const bool wants_the_past = asked.filter.since.has_value();
  const auto feed = std::make_shared<EventFeed>(call, std::move(log), std::move(asked.filter));
  if (!wants_the_past) EGRET_TRY(or_status(500, feed->pass_the_past()));
  return {.type = "text/event-stream", .stream = std::bind_front(&EventFeed::run, feed)};
}

WebReply get_report(const ApiCall& call) {
  EGRET_ASSIGN(const AskedFilter asked, filter_asked_for(call));
  EGRET_ASSIGN(const std::size_t top, count_asked_for(call, "top", 10));
  const std::scoped_lock turn(whole_log_turn);
  EGRET_ASSIGN(const LogSource log, or_status(500, LogSource::open(asked.options, call.fleet, {})));
  EGRET_ASSIGN(const auto report,
               or_status(500, audit::report::review_log(log.home(), asked.filter)));
  const ReportJson json = report_json(ReportView(report, top, asked.options, asked.filter.denied));
  control::Message answer;
  answer.set("items", control::json_list(json.items));
  answer.set("credentials", control::json_list(json.credentials));
  answer.set("summary", control::Message::Json{json.summary});
  return {200, answer.json()};
}

WebReply get_chain(const ApiCall& call) {
  constexpr std::size_t most_remarks = 100;
  VerifyTotals totals;
  std::vector<std::string> damage;
  const auto take = [&](const audit::FileReport& report) {
    totals.add(report);
    if (report.damage && damage.size() < most_remarks) damage.push_back(remark_on(report));
  };
  const std::scoped_lock turn(whole_log_turn);
  const Status checked = call.fleet ? call.fleet->verify(take, {})
                                    : audit::verify(call.state_folder / audit::log_folder_name,
                                                    take, {.state_folder = call.state_folder});
  const bool is_empty = totals.files() == 0 && (checked || checked.error().code == ENOENT);
  if (!is_empty) EGRET_TRY(or_status(500, checked));

  control::Message answer;
  answer.set("state", is_empty ? "empty" : totals.damaged() > 0 ? "tampered" : "intact");
  answer.set("checked", audit::timestamp(audit::current_time()));
  answer.set("files", static_cast<std::int64_t>(totals.files()));
  answer.set("records", static_cast<std::int64_t>(totals.records()));
  answer.set("summary", is_empty     ? std::vector<std::string>()
                        : call.fleet ? totals.summary_of_fleet()
                                     : totals.summary());
  answer.set("damage", std::move(damage));
  return {200, answer.json()};
}

}  // namespace egret::cli
