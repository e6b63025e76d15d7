// The part of Member that takes orders and renews leases.
#include <algorithm>

#include "base/crypto.h"
#include "fleet/member.h"

namespace egret::fleet {
namespace {

constexpr std::chrono::milliseconds longest_check_in_interval{5000};
constexpr std::chrono::milliseconds time_to_revoke{750};

}  // namespace

void Member::adopt(const std::string& agent, std::shared_ptr<proxy::Oversight> oversight) {
  const std::scoped_lock lock(mutex_);
  if (const auto halt = standing_.halts.find(agent); halt != standing_.halts.end())
    oversight->halt_for_fleet(proxy::degree_ordered_by(halt->second.text("command")));
  agents_[agent] = std::move(oversight);
}

void Member::follow_revocations(const std::function<bool()>& reload) {
  std::unique_lock lock(mutex_);
  if (awaiting_reload_.empty()) return;
  const std::uint64_t last = *awaiting_reload_.rbegin();
  lock.unlock();
  if (!reload()) return;
  lock.lock();
  awaiting_reload_.erase(awaiting_reload_.begin(), awaiting_reload_.upper_bound(last));
  if (awaiting_reload_.empty()) link_->note_revoked();
  link_->ring();
}

StandingOrders Member::standing_orders() const { return copy_of(standing_); }

void Member::describe(control::Message entry) {
  const std::scoped_lock lock(mutex_);
  entry_ = std::move(entry);
}

std::uint64_t Member::obeyed() const {
  const std::scoped_lock lock(mutex_);
  return awaiting_reload_.empty() ? heard_ : *awaiting_reload_.begin() - 1;
}

// The news is as old as the question, and counts only once its orders have been taken.
Status Member::check_in(const std::vector<std::string>& held) {
  control::Message question;
  question.set("command", "status");
  control::Message status = copy_of(entry_);
  status.set("rows", control::list_in(ways_.obey(question), "rows"));
  status.set("held", held);
  std::string text = status.json();
  const std::uint64_t in_force = obeyed();

  const auto asked_at = proxy::FleetLink::now();
  EGRET_ASSIGN(const Rows orders,
               database_->ask("SELECT * FROM egret.check_in($1, $2, $3, $4, $5)",
                              {identity_->run, identity_->pass, heard_, in_force,
                               text != told_status_ ? std::optional(text) : std::nullopt}));
  told_status_ = std::move(text);
  told_held_ = held;
  told_obeyed_ = in_force;
  EGRET_TRY(take_orders(orders));
  if (obeyed() != heard_ && !link_->is_fresh()) return {};  // It asks again after the reload.
  link_->hold_until(asked_at + joining_.max_silence);
  next_check_in_ = Clock::now() + std::min<std::chrono::milliseconds>(
                                      std::chrono::milliseconds(joining_.max_silence) / 6,
                                      longest_check_in_interval);
  if (orders.size() > 0) link_->ring();
  return {};
}

Status Member::take_orders(const Rows& orders) {
  for (int row = 0; row < orders.size(); ++row) {
    const std::uint64_t id = orders.number(row, 0);
    auto order = control::Message::parse(orders.text(row, 1)).value_or(control::Message());
    if (orders.flag(row, 2)) {
      take_standing_order(id, std::move(order));
      heard_ = id;
      continue;
    }
    const control::Message answer = ways_.obey(order);
    heard_ = id;
    EGRET_TRY(database_->ask("SELECT egret.reply($1, $2, $3, $4)",
                             {identity_->run, identity_->pass, id, answer.json()}));
  }
  return {};
}

// An agent that a reload has removed is halted too, for when it comes back.
void Member::take_standing_order(std::uint64_t id, control::Message order) {
  const std::string command(order.text("command"));
  std::unique_lock lock(mutex_);
  standing_.take(order);
  if (command == "revoke" || command == "resume") awaiting_reload_.insert(id);
  if (command == "revoke") link_->revoke_by(proxy::FleetLink::now() + time_to_revoke);
  const auto agent = agents_.find(std::string(order.text("agent")));
  if (command == "revoke" || agent == agents_.end()) return;
  if (command == "resume") {
    agent->second->release_for_fleet();
  } else {
    agent->second->halt_for_fleet(proxy::degree_ordered_by(command));
  }
  lock.unlock();
  order.set("standing", control::flag(true));
  ways_.obey(order);
}

// A gateway that is short has the others give back what they hold.
Status Member::renew_leases(const std::vector<std::string>& notifications, bool reports,
                            bool leaves) {
  const auto agents = copy_of(agents_);
  for (const auto& [agent, oversight] : agents) {
    const bool is_wanted_back =
        !notifications.empty() &&
        std::ranges::count(notifications, "short " + sha256(agent).hex()) > 0;
    using Occasion = proxy::Slice::Occasion;
    const Occasion occasion = leaves           ? Occasion::leaving
                              : is_wanted_back ? Occasion::shortage
                              : reports        ? Occasion::report
                                               : Occasion::any;
    for (const proxy::Slice::Claim& claim : oversight->spending.lease_claims(occasion)) {
      EGRET_ASSIGN(
          const Rows lease,
          database_->ask(
              "SELECT * FROM egret.renew_lease($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
              {identity_->run, identity_->pass, agent, claim.name, claim.cap.period.count(),
               claim.cap.amount, claim.used, claim.idle.count(), claim.kept, claim.need,
               claim.want}));
      proxy::Slice::Grant grant{lease.number(0, 0), lease.number(0, 1), lease.flag(0, 2)};
      if (!lease.text(0, 3).empty()) grant.wait = std::chrono::seconds(lease.number(0, 3));
      oversight->spending.take_lease(claim, grant);
    }
  }
  return {};
}

}  // namespace egret::fleet
