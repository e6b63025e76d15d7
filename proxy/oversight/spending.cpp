#include "proxy/oversight/spending.h"

#include <algorithm>

#include "base/crypto.h"

namespace egret::proxy {
namespace {

using policy::Measure;
using CountUse = Counts::Use;

constexpr std::string_view no_lease_yet = "the fleet has not leased any of its limits in time";

std::string count_name_of(const policy::Rate& rate) {
  return "rate-" + sha256(rate.subject + "\n" + rate.cap.text).hex().substr(0, 16);
}

}  // namespace

Spending::Spending(std::string agent, const Path& state_folder, bool is_served, Newsdesk& news,
                   KillSwitch& kill_switch, std::shared_ptr<FleetLink> fleet)
    : agent_(std::move(agent)),
      is_served_(is_served),
      news_(news),
      kill_switch_(kill_switch),
      counts_(state_folder, agent_, is_served, std::move(fleet)) {}

Status Spending::check(const policy::Policy& policy) {
  const std::scoped_lock lock(mutex_);
  for (const Measure measure : policy::measures) {
    for (const policy::Cap& cap : policy.limits.caps_on(measure))
      EGRET_TRY(counts_.use(name_of(measure), cap, 0, CountUse::charge));
  }
  for (const policy::Rate& rate : policy.rates)
    EGRET_TRY(counts_.use(count_name_of(rate), rate.cap, 0, CountUse::charge));
  return {};
}

void Spending::adopt(const policy::Limits& limits) {
  const std::scoped_lock lock(mutex_);
  limits_ = std::make_shared<const policy::Limits>(limits);
}

std::shared_ptr<const policy::Limits> Spending::limits() const {
  const std::scoped_lock lock(mutex_);
  return limits_;
}

Spending::Refusal Spending::objection(Rates rates, std::uint64_t upload) {
  const std::scoped_lock lock(mutex_);
  return test_all(rates, upload);
}

// Each count is tested again as it is taken, since another gateway may have come between.
Spending::Refusal Spending::admit(Rates rates, std::uint64_t upload) {
  const std::scoped_lock lock(mutex_);
  if (auto refusal = test_all(rates, upload)) return refusal;
  for (const policy::Rate* rate : rates) {
    if (auto refusal = test_rate(*rate, true)) return refusal;
  }
  if (auto refusal = take(Measure::requests, 1)) return refusal;
  return take(Measure::upload, upload);
}

bool Spending::awaits_lease(const Refusal& refusal) {
  return refusal && refusal->detail == no_lease_yet;
}

void Spending::when_leased(std::function<void(bool)> wake) {
  const std::scoped_lock lock(mutex_);
  waiters_.push_back(std::move(wake));
  if (!counts_.has_waiting_slice()) wake_all();
}

std::vector<Slice::Claim> Spending::lease_claims(Slice::Occasion occasion) {
  const std::scoped_lock lock(mutex_);
  return counts_.claims(occasion);
}

void Spending::take_lease(const Slice::Claim& claim, const Slice::Grant& grant) {
  const std::scoped_lock lock(mutex_);
  counts_.take(claim, grant);
  wake_all();
}

void Spending::wake_waiters() {
  const std::scoped_lock lock(mutex_);
  wake_all();
}

void Spending::wake_all() {
  for (const auto& wake : std::exchange(waiters_, {})) wake(true);
}

Spending::Refusal Spending::admit_upload(std::uint64_t size) {
  const std::scoped_lock lock(mutex_);
  return take(Measure::upload, size, Counts::Patience::cannot_wait);
}

Spending::Refusal Spending::objection_to_model_use() {
  const std::scoped_lock lock(mutex_);
  return test_model_use(Counts::Patience::cannot_wait);
}

void Spending::add_usage(std::uint64_t tokens, std::uint64_t cost) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [measure, amount] :
       {std::pair{Measure::tokens, tokens}, {Measure::cost, cost}}) {
    for (const policy::Cap& cap : limits_->caps_on(measure))
      debts_[{measure, cap.period}] += amount;
  }
  pay_debts();  // If that fails, so does the next request's try.
}

Denial Spending::note_breach(std::string_view name, const policy::Cap& cap) {
  const std::scoped_lock lock(mutex_);
  if (name == "max_duration") reported_.erase(fmt::format("{} {}", name, cap.text));
  return breach(name, cap, "");
}

void Spending::note_near(std::string_view name, const policy::Cap& cap, const std::string& used) {
  const std::scoped_lock lock(mutex_);
  warn(name, cap, used);
}

std::vector<Spending::Reading> Spending::readings() {
  const std::scoped_lock lock(mutex_);
  std::vector<Reading> all;
  for (const Measure measure : policy::measures) {
    for (const policy::Cap& cap : limits_->caps_on(measure)) {
      if (const auto look = counts_.use(name_of(measure), cap, 0, CountUse::test))
        all.push_back({measure, cap, look->total});
    }
  }
  return all;
}

// A request that a rate holds back would not have been sent, so it breaches nothing.
Spending::Refusal Spending::test_all(Rates rates, std::uint64_t upload) {
  for (const policy::Rate* rate : rates) {
    if (auto refusal = test_rate(*rate, false)) return refusal;
  }
  if (auto refusal = test_model_use(Counts::Patience::waits)) return refusal;
  if (auto refusal = test(Measure::requests, 1)) return refusal;
  return test(Measure::upload, upload);
}

Spending::Refusal Spending::test_model_use(Counts::Patience patience) {
  if (auto refusal = pay_debts()) return refusal;
  if (auto refusal = test(Measure::tokens, 1, patience)) return refusal;
  return test(Measure::cost, 1, patience);
}

Spending::Refusal Spending::test(Measure measure, std::uint64_t amount, Counts::Patience patience) {
  if (amount == 0) return std::nullopt;
  for (const policy::Cap& cap : limits_->caps_on(measure)) {
    const auto look = counts_.use(name_of(measure), cap, amount, CountUse::test, patience);
    if (!look) return unavailable(look.error());
    if (auto refusal = refusal_at(*look, measure, cap)) return refusal;
  }
  return std::nullopt;
}

Spending::Refusal Spending::take(Measure measure, std::uint64_t amount, Counts::Patience patience) {
  if (amount == 0) return std::nullopt;
  for (const policy::Cap& cap : limits_->caps_on(measure)) {
    const auto look = counts_.use(name_of(measure), cap, amount, CountUse::take, patience);
    if (!look) return unavailable(look.error());
    if (auto refusal = refusal_at(*look, measure, cap)) return refusal;
    warn_if_near(measure, cap, look->total, look->total + amount);
  }
  return std::nullopt;
}

Spending::Refusal Spending::test_rate(const policy::Rate& rate, bool counts) {
  const auto look =
      counts_.use(count_name_of(rate), rate.cap, 1, counts ? CountUse::take : CountUse::test);
  if (!look) return unavailable(look.error());
  if (look->has_room) return std::nullopt;
  return Denial{.reason = "limit",
                .detail = fmt::format("\"{}\" has a rate of {}", rate.subject, rate.cap.text),
                .status = 429,
                .rule = rate.subject,
                .retry_after = look->wait};
}

Spending::Refusal Spending::pay_debts() {
  for (auto& [count, debt] : debts_) {
    const auto [measure, period] = count;
    const std::vector<policy::Cap>& caps = limits_->caps_on(measure);
    const auto cap = std::ranges::find(caps, period, &policy::Cap::period);
    if (cap == caps.end()) debt = 0;
    if (debt == 0) continue;
    const auto look = counts_.use(name_of(measure), *cap, debt, CountUse::charge);
    if (!look) return unavailable(look.error());
    const std::uint64_t after = sum_or_most(look->total, std::exchange(debt, 0));
    warn_if_near(measure, *cap, look->total, after);
    if (after > cap->amount) breach(name_of(measure), *cap, amount_text(measure, after));
  }
  return std::nullopt;
}

Spending::Refusal Spending::refusal_at(const Counts::Look& look, Measure measure,
                                       const policy::Cap& cap) {
  if (look.has_room) return std::nullopt;
  Denial denial = breach(name_of(measure), cap, amount_text(measure, look.total));
  if (kill_switch_.degree() != KillSwitch::Degree::killed) denial.retry_after = look.wait;
  return denial;
}

// Another gateway of a fleet may have passed the mark without knowing.
void Spending::warn_if_near(Measure measure, const policy::Cap& cap, std::uint64_t before,
                            std::uint64_t after) {
  if (after >= cap.warning_mark() && (before < cap.warning_mark() || counts_.is_leased(cap)))
    warn(name_of(measure), cap, amount_text(measure, after));
}

void Spending::warn(std::string_view name, const policy::Cap& cap, const std::string& used) {
  if (!is_news(fmt::format("80% of {}", name), cap)) return;
  report(News::Kind::budget, name, cap, used, "warn",
         fmt::format("80% of {} is used: {} of {}", name, used, cap.text));
}

Denial Spending::breach(std::string_view name, const policy::Cap& cap, std::string_view used) {
  Denial denial{"limit", fmt::format("the agent has reached its limit, {}: {}", name, cap.text)};
  const bool kills = limits_->kills && !is_served_;
  const bool has_killed = kills && kill_switch_.set(KillSwitch::Degree::killed, denial);
  if (is_news(std::string(name), cap) || has_killed)
    report(News::Kind::limit, name, cap, used, kills ? "kill" : "deny", denial.detail);
  return denial;
}

// The cause names the operator's files, so it is for the log and not for the agent.
Denial Spending::unavailable(const Error& cause) {
  if (cause.code == Counts::awaits_lease)
    return {"limit_unavailable", std::string(no_lease_yet), 503};
  const policy::Cap once_a_minute{.period = std::chrono::minutes(1)};
  if (is_news("unavailable", once_a_minute))
    report(News::Kind::limit, "", {}, "", "unavailable", "requests are refused: " + cause.message);
  return {"limit_unavailable", "what the agent has used of its limits cannot be counted", 503};
}

// Once, or once in each of the cap's periods.
bool Spending::is_news(std::string subject, const policy::Cap& cap) {
  const Window::Time now = Window::now();
  const auto [entry, is_first] = reported_.try_emplace(subject.append(" ").append(cap.text), now);
  if (!is_first && (cap.period.count() == 0 || now - entry->second < cap.period)) return false;
  entry->second = now;
  return true;
}

void Spending::report(News::Kind kind, std::string_view name, const policy::Cap& cap,
                      std::string_view used, std::string_view action, std::string text) {
  news_.log().record(agent_, "limit",
                     {{"limit", name},
                      {"max", std::string_view(cap.text)},
                      {"used", used},
                      {"action", action},
                      {"detail", std::string_view(text)}});
  News news{kind, agent_, std::move(text)};
  news.details.set("limit", std::string(name));
  news.details.set("max", cap.text);
  news.details.set("used", std::string(used));
  news.details.set("action", std::string(action));
  news_.post(std::move(news));
}

}  // namespace egret::proxy
