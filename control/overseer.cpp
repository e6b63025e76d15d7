#include "control/overseer.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/duration.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "base/thread.h"

namespace egret::control {
namespace {

using Degree = proxy::KillSwitch::Degree;

constexpr std::chrono::seconds longest_nap{1};

// Nothing is known of memory and pids until they are breached.
std::string budget_json(std::string_view limit, const policy::Cap& cap,
                        std::optional<std::uint64_t> used = {}, std::string_view used_text = {}) {
  std::string text;
  JsonWriter json(text);
  json.text("limit", limit).text("max", cap.text);
  if (used) {
    const double share =
        cap.amount == 0 ? 1 : static_cast<double>(*used) / static_cast<double>(cap.amount);
    json.text("used", used_text)
        .number("percent", static_cast<int>(std::min(share, 1.0) * 100 + 1e-9));
  } else {
    json.null("used").null("percent");
  }
  json.close();
  return text;
}

Message::Json budgets_of(proxy::Spending& spending, std::chrono::seconds age) {
  std::vector<std::string> budgets;
  const auto limits = spending.limits();
  if (limits->duration) {
    budgets.push_back(budget_json("max_duration", *limits->duration,
                                  static_cast<std::uint64_t>(age.count()), duration_text(age)));
  }
  for (const auto& [measure, cap, used] : spending.readings())
    budgets.push_back(budget_json(name_of(measure), cap, used, amount_text(measure, used)));
  if (limits->memory) budgets.push_back(budget_json("max_memory", *limits->memory));
  if (limits->pids) budgets.push_back(budget_json("max_pids", *limits->pids));
  return json_list(budgets);
}

std::chrono::seconds time_since(net::Time start) {
  return std::chrono::floor<std::chrono::seconds>(net::Clock::now() - start);
}

Message as_answer(Result<Message> outcome) {
  if (outcome) return std::move(*outcome);
  Message answer;
  answer.set("errors", std::vector{outcome.error().message});
  answer.set("code", outcome.error().code);
  return answer;
}

}  // namespace

Overseer::Overseer(std::string run, std::shared_ptr<proxy::Newsdesk> news, Notifier::Ways notifying)
    : run_(std::move(run)), news_(std::move(news)), notifier_(run_, std::move(notifying)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Overseer::~Overseer() {
  stop();
  pass_news_on();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its entries are moved from.
void Overseer::adopt(Wards wards) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(charges_, [&wards](const auto& entry) { return !wards.contains(entry.first); });
  bool wants_traffic = false;
  for (auto& [agent, ward] : wards) {
    wants_traffic = wants_traffic || ward.outlets->wants_traffic();
    static_cast<Ward&>(charges_[agent]) = std::move(ward);
  }
  news_->want_traffic(wants_traffic);
  news_->ring();
}

void Overseer::start(int listener, Ways ways) {
  ways_ = std::move(ways);
  thread_ = thread_without_signals([this, listener] { watch(listener); });
}

void Overseer::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  news_->ring();
  thread_.join();
}

Message Overseer::take_order(const Message& order) { return as_answer(obey(order)); }

void Overseer::watch(int listener) {
  std::array<pollfd, 2> events{{{news_->bell().get(), POLLIN, 0}, {listener, POLLIN, 0}}};
  for (;;) {
    if (events[1].revents != 0)
      answer_caller(listener, std::bind_front(&Overseer::take_order, this));
    const net::Time next = keep_time();
    pass_news_on();
    if (stopping_) return;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(next - net::Clock::now());
    ::poll(events.data(), events.size(), std::max(0, static_cast<int>(left.count())));
  }
}

// A switch is thrown before its news is posted, so the kill comes between taking and telling.
void Overseer::pass_news_on() {
  const auto all = news_->take();
  const std::scoped_lock lock(mutex_);
  if (!stopping_) enforce_kill();
  for (const proxy::News& news : all) {
    if (const auto found = charges_.find(news.agent); found != charges_.end())
      notifier_.tell(news, found->second.outlets);
  }
  notifier_.catch_up();
}

void Overseer::enforce_kill() {
  if (!ways_.end_sandbox || has_killed_ || charges_.empty()) return;
  if (charges_.begin()->second.oversight->kill_switch.degree() != Degree::killed) return;
  has_killed_ = true;
  ways_.review();
  ways_.end_sandbox();
}

// Returns when to look again.
net::Time Overseer::keep_time() {
  const std::scoped_lock lock(mutex_);
  net::Time next = net::Clock::now() + longest_nap;
  for (auto& [agent, charge] : charges_) {
    next = std::min(next, keep_time_of(charge));
    if (!end_of_grace_ || net::Clock::now() < *end_of_grace_) continue;
    charge.oversight->kill_switch.set(
        Degree::killed, {"stopped", "the operator stopped the agent, and it did not end in time"});
  }
  return end_of_grace_ > net::Clock::now() ? std::min(next, end_of_grace_.value()) : next;
}

// A reload can move the end either way.
net::Time Overseer::keep_time_of(Charge& charge) {
  proxy::Oversight& oversight = *charge.oversight;
  const std::optional<policy::Cap> cap = oversight.spending.limits()->duration;
  const std::chrono::milliseconds length = std::chrono::seconds(cap ? cap->amount : 0);
  const net::Time end = cap ? charge.since + length : net::Time::max();
  const net::Time near_end = cap ? end - length / 5 : end;
  const net::Time now = net::Clock::now();

  const bool was_near = std::exchange(charge.is_near_end, now >= near_end);
  const bool was_out = std::exchange(charge.is_out_of_time, now >= end);
  if (cap && charge.is_near_end && !was_near)
    oversight.spending.note_near("max_duration", *cap, duration_text(time_since(charge.since)));
  if (cap && charge.is_out_of_time && !was_out) {
    oversight.kill_switch.set(Degree::expired,
                              oversight.spending.note_breach("max_duration", *cap));
    ways_.review();
  }
  if (was_out && !charge.is_out_of_time) oversight.kill_switch.reset(Degree::expired);
  if (ways_.end_sandbox) alarm_.set(oversight.spending.limits()->kills ? end : net::Time::max());
  return charge.is_out_of_time ? net::Time::max() : charge.is_near_end ? end : near_end;
}

Message Overseer::row_of(const std::string& agent, const Charge& charge) const {
  constexpr std::array states{"running", "stopped", "expired", "killed"};
  proxy::Oversight& oversight = *charge.oversight;
  const Degree degree = oversight.kill_switch.degree();
  Message row;
  row.set("agent", agent);
  row.set("state", asked_to_stop_ && degree != Degree::killed
                       ? "stopping"
                       : states.at(static_cast<std::size_t>(degree)));
  row.set("credentials", charge.credentials);
  if (const auto objection = oversight.kill_switch.objection()) row.set("cause", objection->detail);
  row.set("held", std::ssize(oversight.approvals.pending()));
  row.set("budgets", budgets_of(oversight.spending, time_since(charge.since)));
  const proxy::Logbook::Page page = news_->log().open(agent);
  row.set("requests", static_cast<std::int64_t>(page.tally.requests));
  row.set("denied", static_cast<std::int64_t>(page.tally.denied_requests));
  return row;
}

std::vector<std::string> Overseer::rows() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> all;
  all.reserve(charges_.size());
  for (const auto& [agent, charge] : charges_) all.push_back(row_of(agent, charge).json());
  return all;
}

Result<Message> Overseer::obey(const Message& order) {
  const std::scoped_lock lock(mutex_);
  const std::string_view command = order.text("command");
  if (command == "answer" || command == "check_answer") return take_answer(order);
  if (command == "kill" || command == "stop" || command == "resume") return change_state(order);
  if (command != "status" && command != "approvals")
    return error("it is an older egret, and cannot do that");
  Message answer;
  answer.set("rows", command == "status" ? rows() : prompts());
  return answer;
}

std::vector<std::string> Overseer::prompts() const {
  std::vector<std::string> lines;
  for (const auto& entry : charges_) {
    for (Message& prompt : entry.second.oversight->approvals.pending()) {
      prompt.set("run", run_);
      lines.push_back(prompt.json());
    }
  }
  return lines;
}

Result<Message> Overseer::take_answer(const Message& order) {
  const proxy::Approvals::Answer answer{std::string(order.text("choice")),
                                        std::string(order.text("by")),
                                        std::string(order.text("via"))};
  Result<Message> shown = Error{"no such request is waiting", proxy::Approvals::unknown};
  for (const auto& entry : charges_) {
    shown = entry.second.oversight->approvals.answer(std::string(order.text("id")), answer,
                                                     order.text("command") == "check_answer");
    if (shown || shown.error().code != proxy::Approvals::unknown) break;
  }
  if (shown) shown->set("run", run_);
  return shown;
}

// The order is carried out before it is recorded, since a record may wait for the disk.
Result<Message> Overseer::change_state(const Message& order) {
  const std::string_view command = order.text("command");
  const std::string_view only = order.text("agent");
  if (!only.empty() && !charges_.contains(only))
    return Error{"it no longer has that agent", ENOENT};
  if (command == "resume" && ways_.end_sandbox) return Error{"a sandbox cannot be resumed", EINVAL};

  for (const auto& [agent, charge] : charges_) {
    if (command == "resume" && (only.empty() || agent == only) &&
        charge.oversight->is_halted_by_fleet)
      return error("the whole fleet has halted {0}; restart {0} with -c and its policy",
                   printable(agent));
  }

  // A fleet's standing order has been put to the kill switch already, and leaves no file.
  const bool is_standing = is_flagged(order, "standing");
  const bool stops_all = command == "stop" && (only.empty() || (is_standing && ways_.end_sandbox));
  if (stops_all) begin_stopping(order);
  Status kept;
  for (auto& [agent, charge] : charges_) {
    if (stops_all || (!only.empty() && agent != only)) continue;
    proxy::Oversight& oversight = *charge.oversight;
    if (command == "resume" && oversight.kill_switch.degree() != Degree::off)
      charge.since = net::Clock::now();
    if (is_standing) continue;
    Status done = command == "resume" ? oversight.resume()
                                      : oversight.halt(proxy::degree_ordered_by(command));
    if (!done) kept = std::move(done);
  }
  keep_time();
  enforce_kill();
  ways_.review();
  for (const auto& entry : charges_) {
    if (only.empty() || entry.first == only) note_order(entry.first, order);
  }
  if (kept) return Message();
  return error("{}{}", command == "resume" ? "" : "it is refused, but only until `serve` ends: ",
               kept.error().message);
}

// A second SIGTERM would cut a draining `serve` short.
void Overseer::begin_stopping(const Message& order) {
  if (!asked_to_stop_.exchange(true)) ::kill(::getpid(), SIGTERM);
  if (!ways_.end_sandbox) return;
  const net::Time end = net::Clock::now() + std::chrono::seconds(order.number("grace").value_or(0));
  end_of_grace_ = std::min(end_of_grace_.value_or(end), end);
}

void Overseer::note_order(std::string_view agent, const Message& order) {
  news_->log().record(
      agent, "control",
      {{"action", order.text("command")}, {"by", order.text("by")}, {"via", order.text("via")}});
}

}  // namespace egret::control
