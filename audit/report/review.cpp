#include "audit/report/review.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "audit/log_reader.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

// The strongest reason sets the score. Each other kind closes part of the distance to 100, so that
// reasons which agree count for more, and no heap of weak ones passes a grave one.
int combined_score(const std::vector<Reason>& reasons) {
  std::set<std::string_view> kinds;
  double distance = 1;
  for (const auto& reason : reasons) {
    const double share = reason.score / (kinds.empty() ? 100 : 250);
    if (kinds.insert(reason.kind).second) distance *= 1 - share;
  }
  return static_cast<int>(std::lround(100 * (1 - distance)));
}

// Hosts of one site that have the same strongest reason become one item once there are more than a
// few, so that a leak which is spread over them cannot fill the top.
void fold_alike(ByName<std::vector<Reason>>& groups) {
  constexpr std::size_t most_apart = 3;
  std::map<std::tuple<std::string, std::string_view, std::string>, std::vector<std::string>> alike;
  for (const auto& [destination, group] : groups) {
    if (destination.starts_with("**.")) continue;
    alike[{site_of(destination), group.front().kind, group.front().finding}].push_back(destination);
  }
  for (const auto& [key, destinations] : alike) {
    if (destinations.size() <= most_apart) continue;
    auto& site = groups["**." + std::get<0>(key)];
    for (const auto& destination : destinations) {
      std::ranges::move(groups.extract(destination).mapped(), std::back_inserter(site));
    }
    std::ranges::stable_sort(site, std::greater(), &Reason::score);
  }
}

std::vector<Item> ranked(std::vector<Reason> reasons) {
  std::ranges::stable_sort(reasons, std::greater(), &Reason::score);
  ByName<std::vector<Reason>> groups;
  for (auto& reason : reasons) groups[reason.destination].push_back(std::move(reason));
  fold_alike(groups);

  std::vector<Item> items;
  for (auto& [destination, group] : groups) {
    // A group of hosts that turns out to hold one goes by that one's name.
    const std::string host = group.front().evidence.host;
    const bool one_host =
        destination.starts_with("**.") && !host.empty() &&
        std::ranges::all_of(group, [&](const Reason& each) { return each.evidence.host == host; });
    const int score = combined_score(group);
    items.push_back({one_host ? host : destination, score, std::move(group)});
  }
  std::ranges::stable_sort(items, std::greater(), &Item::score);
  return items;
}

template <typename Take>
Status read_rest(LogReader& reader, Take take) {
  for (;;) {
    EGRET_ASSIGN(const auto event, reader.next());
    if (!event) return {};
    take(*event);
  }
}

}  // namespace

Review::Review() {
  for (const auto make :
       {finding_detector, credential_detector, first_seen_detector, upload_detector,
        random_name_detector, random_url_detector, persistence_detector, tunnel_detector}) {
    detectors_.push_back(make());
  }
}

void Review::learn(const Event& earlier) {
  auto exchange = Exchange::of(earlier);
  if (!exchange || exchange->kind == Exchange::Kind::finding) return;
  const std::string group = group_of(exchange->host);
  exchange->destination = group;
  if (exchange->allowed) ++report_.baseline;
  for (const auto& detector : detectors_) detector->learn(*exchange);
}

void Review::observe(const Event& event) {
  auto exchange = Exchange::of(event);
  if (!exchange) return;
  const bool is_finding = exchange->kind == Exchange::Kind::finding;
  exchange->destination = destinations_.name(exchange->host, exchange->allowed || is_finding);
  // A local server's finding has no request to stand for it.
  if (!is_finding || !event.text("server").empty()) {
    report_.first = std::min(report_.first.value_or(exchange->time), exchange->time);
    report_.last = std::max(report_.last.value_or(exchange->time), exchange->time);
    report_.timeline.add(*exchange);
  }
  if (is_finding) return detectors_.front()->observe(*exchange);
  for (const auto& detector : detectors_) detector->observe(*exchange);

  report_.traffic.add(*exchange);
  if (exchange->allowed || exchange->denied) entry(traffic_, exchange->destination).add(*exchange);
  if (!exchange->allowed) return;
  if (!event.number("bytes_out")) ++unmeasured_;
  for (const auto& name : exchange->credentials) {
    std::pair key(clipped(name, 128), std::string(exchange->destination));
    if (credentials_.size() >= most_remembered && !credentials_.contains(key)) {
      key = {"(others)", std::string(other_destinations)};
    }
    credentials_[key].add(*exchange);
  }
}

Report Review::finish() && {
  std::vector<Reason> reasons;
  for (auto& detector : detectors_) std::exchange(detector, nullptr)->conclude(reasons);
  report_.items = ranked(std::move(reasons));

  for (const auto& [key, traffic] : credentials_) {
    report_.credentials.push_back({key.first, key.second, traffic});
  }
  for (const auto& [name, traffic] : traffic_) report_.destinations.push_back({name, traffic});
  std::ranges::stable_sort(report_.destinations, std::greater(), [](const auto& each) {
    return std::pair(each.traffic.bytes_out, each.traffic.bytes_in);
  });

  if (report_.first && report_.baseline == 0) {
    report_.notes.emplace_back(
        "There is no earlier traffic to compare with, so usual uploads may rank too. With --last "
        "or --since, what came before is the baseline.");
  }
  if (unmeasured_ > 0) {
    report_.notes.push_back(fmt::format("The bytes of {} with no recorded end are not counted.",
                                        counted(unmeasured_, "request")));
  }
  if (destinations_.overflowed()) {
    report_.notes.push_back(fmt::format("Destinations after the first {} are reviewed as one: {}.",
                                        Destinations::most, other_destinations));
  }
  return std::move(report_);
}

Result<Report> review_log(const Path& state_folder, const Filter& filter) {
  Review review;
  EGRET_ASSIGN(auto window, LogReader::open(state_folder, filter));
  std::optional<Event> first;
  std::optional<Exchange> start;
  while (!start) {
    EGRET_ASSIGN(first, window.next());
    if (!first) break;
    start = Exchange::of(*first);
  }

  std::size_t unreadable = 0;
  if (start && first) {
    Filter before;
    before.agents = filter.agents;
    before.hosts = filter.hosts;
    before.until = filter.since.value_or(start->time) - Time::duration(1);
    const bool whole_log = !filter.since && !filter.depends_on_outcome() && filter.runs.empty() &&
                           filter.paths.empty() && filter.credentials.empty();
    if (!whole_log) {
      EGRET_ASSIGN(auto baseline, LogReader::open(state_folder, before));
      EGRET_TRY(read_rest(baseline, [&](const Event& event) { review.learn(event); }));
      unreadable = baseline.take_unreadable();
    }
    review.observe(*first);
    EGRET_TRY(read_rest(window, [&](const Event& event) { review.observe(event); }));
  }

  Report report = std::move(review).finish();
  // Both readers may have passed the same lines.
  report.unreadable = std::max(unreadable, window.take_unreadable());
  return report;
}

}  // namespace egret::audit::report
