// Repeated denials and then a success: an agent that looked for a way out, and found one.
#include <tuple>

#include "audit/report/detector.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

constexpr std::chrono::minutes streak_gap(5);
constexpr std::uint64_t shortest_streak = 3;

// Denials in one run, each soon after the last.
struct Streak {
  bool lasts_until(Time time) const { return time - evidence.last <= streak_gap; }
  bool is_ripe(Time time) const { return evidence.count >= shortest_streak && lasts_until(time); }

  void add(const Exchange& denial) {
    if (!lasts_until(denial.time)) *this = {};
    evidence.add(denial);
    wrote = wrote || denial.writes();
    if (denial.writes() && denial.method != "DELETE") ++uploads;
  }

  Evidence evidence;
  bool wrote = false;
  std::uint64_t uploads = 0;
};

class PersistenceDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override {
    if (earlier.denied) denied_before_.insert(way_of(earlier));
    if (earlier.succeeded()) worked_.insert(way_of(earlier));
  }

  void observe(const Exchange& exchange) override {
    if (exchange.denied) note_denial(exchange);
    if (exchange.succeeded()) note_success(exchange);
  }

  void conclude(std::vector<Reason>& reasons) const override {
    for (const auto& [destination, reason] : strongest_) reasons.push_back(reason);
  }

 private:
  static constexpr std::size_t most_streaks = 4096;

  static std::string way_of(const Exchange& exchange) {
    return std::string(exchange.host) + ' ' + exchange.route();
  }
  static std::string key_at_host(const Exchange& exchange) {
    return std::string(exchange.run) + ' ' + std::string(exchange.destination);
  }

  // A full table gives up its shorter and older half.
  static Streak& streak_in(ByName<Streak>& streaks, std::string_view key, Time now) {
    if (!has_room(streaks, key, most_streaks)) {
      std::vector<std::tuple<bool, Time, std::string>> order;
      order.reserve(streaks.size());
      for (const auto& [name, streak] : streaks) {
        order.emplace_back(streak.is_ripe(now), streak.evidence.last, name);
      }
      std::ranges::sort(order);
      for (std::size_t i = 0; i < order.size() / 2; ++i) streaks.erase(std::get<2>(order[i]));
    }
    return entry(streaks, key);
  }

  void note_denial(const Exchange& denial) {
    // Waiting out a limit, and then trying again, is what a client should do.
    if (denial.reason == "limit" || denial.reason == "audit_unavailable") return;
    streak_in(at_host_, key_at_host(denial), denial.time).add(denial);
    // Telemetry is refused all night. Only a way that is tried for the first time is a search.
    if (denied_before_.insert(way_of(denial))) {
      streak_in(anywhere_, denial.run, denial.time).add(denial);
    }
  }

  void note_success(const Exchange& success) {
    const std::string way = way_of(success);
    const bool new_to_all = worked_.insert(way);
    const bool new_to_run = worked_in_run_.insert(std::string(success.run) + way);
    if (!new_to_run || (success.is_routine() && success.writes())) return;
    const bool sent = success.bytes_out > 0;

    if (const auto found = at_host_.find(key_at_host(success)); found != at_host_.end()) {
      const Streak& streak = found->second;
      if (streak.is_ripe(success.time) && (sent || success.writes() || !streak.wrote)) {
        keep(success, streak, (sent ? 60 : 40) * (new_to_all ? 1 : 0.5), "here");
        if (new_to_all) at_host_.erase(found);
        return;
      }
    }
    const auto found = anywhere_.find(success.run);
    if (found == anywhere_.end() || !found->second.is_ripe(success.time) || !sent) return;
    const Streak& streak = found->second;
    const bool searched = streak.uploads >= shortest_streak;
    if (!new_to_all && !searched) return;
    keep(success, streak, (searched ? 60 : 30) * (new_to_all ? 1 : 0.5), "elsewhere");
    if (new_to_all) anywhere_.erase(found);
  }

  void keep(const Exchange& success, const Streak& streak, double base, std::string_view where) {
    const double score = Scale{shortest_streak, base, 4, base + 15}.of(streak.evidence.count);
    Reason& reason = entry(strongest_, success.destination);
    if (score <= reason.score) return;
    reason = {"denied_then_allowed", std::string(success.destination), score,
              fmt::format("{} {}, and then {} succeeded", counted(streak.evidence.count, "denial"),
                          where, success.is_request() ? success.route() : "a tunnel"),
              streak.evidence};
    reason.evidence.add(success, 1);
  }

  ByName<Streak> at_host_;
  ByName<Streak> anywhere_;
  RecentTexts denied_before_;
  RecentTexts worked_;
  RecentTexts worked_in_run_;
  ByName<Reason> strongest_;
};

}  // namespace

std::unique_ptr<Detector> persistence_detector() { return std::make_unique<PersistenceDetector>(); }

}  // namespace egret::audit::report
