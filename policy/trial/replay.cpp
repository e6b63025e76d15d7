#include "policy/trial/replay.h"

#include <algorithm>
#include <array>

#include "policy/draft/ids.h"

namespace egret::policy {
namespace {

Fate fate_under(const Ruling& ruling) {
  const Decision& decision = ruling.decision;
  if (!ruling.is_certain) return Fate::unknown;
  if (decision.allowed()) return decision.is_observed ? Fate::observed : Fate::allow;
  return decision.asks() ? Fate::ask : Fate::deny;
}

// What was observed and now has a rule passes as before: that is what drafting is for.
bool is_same_fate(const Past& past, Fate now) {
  const bool passes = now == Fate::allow || now == Fate::observed;
  return now == past.fate || (passes && past.fate == Fate::observed) ||
         (passes && past.fate == Fate::ask && past.has_findings);
}

}  // namespace

std::string_view name_of(Fate fate) {
  constexpr std::array names{"allow", "observed", "ask", "deny", "unknown"};
  return names.at(static_cast<std::size_t>(fate));
}

void Replay::add(const LoggedCall& call, const Past& past) {
  ++replayed_;
  Ruling ruling = judge_again(policy_, call);
  if (past.was_unreadable && ruling.is_certain && !ruling.decision.denied())
    ruling = {.detail = "its body could not be read, and is not in the log", .is_certain = false};
  const Fate now = fate_under(ruling);
  if (is_same_fate(past, now)) return;
  ++(now == Fate::unknown ? unknown_ : changed_);

  const std::string pattern = without_ids(call.path);
  const std::string fates = fmt::format("{} {}", name_of(past.fate), name_of(now));
  std::string key =
      fmt::format("{} {} {} {}{} {} {} {}", fates, call.local_server.value_or(""), call.method,
                  call.destination.url(), pattern, name_of(call.carriage), ruling.decision.reason,
                  ruling.decision.rule != nullptr ? ruling.decision.rule->text() : "");
  for (const Act& act : call.acts) key.append(" ") += act.text();
  const bool is_rest = groups_.size() >= max_groups && !groups_.contains(key);
  Group& group = groups_[is_rest ? fates : key];
  if (group.count == 0) group = {0, past.fate, now, std::move(ruling), call, "", is_rest};
  ++group.count;
  if (group.example.path != call.path) group.pattern = pattern;
}

std::vector<const Replay::Group*> Replay::groups() const {
  std::vector<const Group*> all;
  all.reserve(groups_.size());
  for (const auto& each : groups_) all.push_back(&each.second);
  std::ranges::stable_sort(all, std::greater(), [](const Group* group) {
    return std::pair(group->now != Fate::unknown, group->count);
  });
  return all;
}

}  // namespace egret::policy
