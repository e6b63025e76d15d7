// Member's life, its connection and its shipping. member_orders.cpp has the rest.
#include "fleet/member.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "base/thread.h"

namespace egret::fleet {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds turn_interval{200};
constexpr milliseconds lease_retry_interval{20};
constexpr milliseconds shipping_interval{1000};
constexpr milliseconds reconnection_interval{500};
constexpr milliseconds search_interval{60'000};

}  // namespace

Result<std::unique_ptr<Member>> Member::join(Joining joining) {
  EGRET_ASSIGN(Connection connection, Connection::open(joining.address));
  const auto orders = connection.database.ask("SELECT * FROM egret.standing_orders()");
  if (!orders && orders.error().code == Database::forbidden)
    return error("this role may not be a gateway; see `egret fleet grant`");
  if (!orders) return orders.error();
  EGRET_ASSIGN(
      const Rows rights,
      connection.database.ask("SELECT has_table_privilege('egret.records', 'UPDATE, DELETE')"));
  EGRET_ASSIGN(
      Shipment shipment,
      Shipment::begin(joining.state_folder, fleet_folder(joining.state_folder, connection.fleet_id),
                      joining.run));
  auto member =
      std::make_unique<Member>(std::move(joining), std::move(connection), std::move(shipment));
  member->can_change_records_ = rights.flag(0, 0);
  EGRET_TRY(member->take_orders(*orders));
  member->follow_revocations([] { return true; });  // Its agents are made with them.
  return member;
}

Member::Member(Joining joining, Connection connection, Shipment shipment)
    : joining_(std::move(joining)),
      fleet_folder_(fleet_folder(joining_.state_folder, connection.fleet_id)),
      fleet_id_(connection.fleet_id),
      database_(std::move(connection.database)),
      shipment_(std::move(shipment)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Member::~Member() { stop(); }

// The first turn is taken here, so that the first request finds its leases.
void Member::start(Ways ways) {
  ways_ = std::move(ways);
  note_health(take_turn());
  thread_ = thread_without_signals([this] { work(); });
}

void Member::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  link_->ring();
  thread_.join();
  link_->set_reachable(false);
}

void Member::work() {
  while (!stopping_) {
    milliseconds pause = database_ ? turn_interval : reconnection_interval;
    if (database_ && link_->take_wish_to_retry()) pause = lease_retry_interval;
    if (database_ && (next_shipping_ <= Clock::now() || database_->has_notifications()))
      pause = milliseconds(0);
    std::array<pollfd, 2> events{
        {{link_->bell().get(), POLLIN, 0}, {database_ ? database_->fd() : -1, POLLIN, 0}}};
    ::poll(events.data(), events.size(), static_cast<int>(pause.count()));
    eventfd_t rings = 0;
    ::eventfd_read(link_->bell().get(), &rings);
    if (!stopping_) note_health(take_turn());
  }
}

Status Member::take_turn() {
  EGRET_TRY(connect());
  EGRET_ASSIGN(const auto notifications, database_->take_notifications());
  const auto is_for_us = [this](const std::string& text) {
    return text == "order " || text == "order " + joining_.run;
  };
  control::Message question;
  question.set("command", "approvals");
  const auto held = control::list_in(ways_.obey(question), "rows");
  const bool is_due = Clock::now() >= next_check_in_;
  if (is_due || held != told_held_ || obeyed() != told_obeyed_ ||
      std::ranges::any_of(notifications, is_for_us))
    EGRET_TRY(check_in(held));
  const Status renewed = renew_leases(notifications, is_due, false);
  if (!renewed && renewed.error().code != Database::busy) return renewed.error();
  if (!renewed) link_->wish_to_retry();
  return Clock::now() >= next_shipping_ ? ship() : Status();
}

Status Member::connect() {
  if (identity_) return {};
  if (!database_) {
    EGRET_ASSIGN(Connection connection, Connection::open(joining_.address));
    if (connection.fleet_id != fleet_id_)
      return error("the database is now another fleet's; start this gateway again to join that");
    database_ = std::move(connection.database);
  }
  EGRET_TRY(database_->run("LISTEN egret"));
  EGRET_ASSIGN(Identity identity,
               Identity::of(joining_.state_folder, joining_.run, joining_.key.get()));
  EGRET_TRY(identity.enlist(*database_, joining_.max_silence));
  identity_ = std::move(identity);
  shipment_.rewind();
  if (adopted_) adopted_->rewind();
  told_status_.clear();
  next_check_in_ = {};
  return {};
}

void Member::note_health(const Status& outcome) {
  link_->set_reachable(outcome.ok());
  if (std::exchange(is_healthy_, outcome.ok()) != outcome.ok())
    ways_.tell(outcome ? "restored" : "lost", outcome ? "" : outcome.error().message);
  if (outcome) return;
  database_.reset();
  identity_.reset();
  for (const auto& agent : copy_of(agents_)) agent.second->spending.wake_waiters();
}

// Records that the database does not take are no reason to miss its orders.
Status Member::ship() {
  if (!adopted_ && Clock::now() >= next_search_) {
    adopted_ = Shipment::adopt(joining_.state_folder, fleet_folder_, unshippable_);
    if (!adopted_) {
      next_search_ = Clock::now() + search_interval;
      unshippable_.clear();
    }
  }
  Result<bool> has_more = shipment_.send(*database_, *identity_);
  if (has_more && adopted_) {
    const auto others =
        finish_for_another(*adopted_, *database_, joining_.state_folder, joining_.key.get());
    if (!others) unshippable_.insert(adopted_->run());
    if (!others || !*others) adopted_.reset();
    has_more = others ? Result<bool>(true) : others;
  }
  next_shipping_ = Clock::now() + (has_more && *has_more ? milliseconds(0) : shipping_interval);
  if (!has_more && has_more.error().code == Database::lost) return has_more.error();
  if (std::exchange(ships_well_, has_more.ok()) && !has_more)
    ways_.tell("shipping_failed", has_more.error().message);
  return {};
}

Status Member::finish() {
  stop();
  const auto attempt = [this]() -> Status {
    EGRET_TRY(connect());
    EGRET_TRY(renew_leases({}, true, true));
    for (bool has_more = true; has_more;) {
      EGRET_ASSIGN(has_more, shipment_.send(*database_, *identity_));
    }
    return identity_->leave(*database_, entry_.json());
  };
  // The connection may have died just now, and a lock may be gone by the next try.
  const auto timed_out = Clock::now() + Database::usual_patience;
  Status outcome = attempt();
  if (!outcome && Clock::now() < timed_out) {
    database_.reset();
    identity_.reset();
    outcome = attempt();
  }
  if (outcome) shipment_.finish();
  return outcome;
}

}  // namespace egret::fleet
