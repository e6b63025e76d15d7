#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "fleet/schema.h"
#include "fleet/shipment.h"
#include "fleet/standing_orders.h"
#include "proxy/oversight/oversight.h"

namespace egret::fleet {

// A gateway's part in a fleet. One thread with one connection takes the fleet's orders, renews the
// agents' leases and ships the log, in that order of urgency. No request ever waits on that
// connection but for a lease. Unless a function says otherwise, it is for the thread that joined.
class Member {
 public:
  struct Joining {
    Path state_folder;
    std::string run;
    Secret address;
    std::shared_ptr<const Key> key;  // May be null.
    std::chrono::seconds max_silence;
  };

  // Both are called on the member's thread.
  struct Ways {
    std::function<control::Message(const control::Message& order)> obey;  // As an overseer does.
    std::function<void(std::string_view change, std::string_view detail)> tell;
  };

  // Fails unless the database answers: without the standing orders, a gateway cannot know whom it
  // may serve.
  static Result<std::unique_ptr<Member>> join(Joining joining);
  Member(Joining joining, Connection connection, Shipment shipment);
  ~Member();

  const std::shared_ptr<proxy::FleetLink>& link() const { return link_; }
  const Secret& address() const { return joining_.address; }
  bool can_change_records() const { return can_change_records_; }

  // Puts any standing halt in force for the agent, and looks after its leases from now on.
  void adopt(const std::string& agent, std::shared_ptr<proxy::Oversight> oversight);

  // Calls `reload` if the revocations have changed. The order counts as obeyed once that returns
  // true. If a revocation waits long for it, all credentials are refused meanwhile.
  void follow_revocations(const std::function<bool()>& reload);
  StandingOrders standing_orders() const;

  // What `ps` is to show of this run, besides its agents' rows.
  void describe(control::Message entry);

  // Call it once the run's chain is open. `ways` is used until stop().
  void start(Ways ways);
  void stop();

  // Gives the leases back, ships the rest and leaves. Call it once the chain is sealed.
  Status finish();

 private:
  using Clock = std::chrono::steady_clock;

  template <typename Guarded>
  Guarded copy_of(const Guarded& guarded) const {
    const std::scoped_lock lock(mutex_);
    return guarded;
  }

  void work();
  Status take_turn();
  Status connect();
  void note_health(const Status& outcome);

  Status check_in(const std::vector<std::string>& held);
  Status take_orders(const Rows& orders);
  void take_standing_order(std::uint64_t id, control::Message order);
  std::uint64_t obeyed() const;
  Status renew_leases(const std::vector<std::string>& notifications, bool reports, bool leaves);
  Status ship();

  const Joining joining_;
  const Path fleet_folder_;
  const std::string fleet_id_;
  const std::shared_ptr<proxy::FleetLink> link_ = std::make_shared<proxy::FleetLink>();
  bool can_change_records_ = false;

  mutable std::mutex mutex_;  // For these four.
  StandingOrders standing_;
  std::map<std::string, std::shared_ptr<proxy::Oversight>> agents_;
  control::Message entry_;
  std::set<std::uint64_t> awaiting_reload_;  // Orders' ids.

  // The thread's, while it runs.
  Ways ways_;
  std::optional<Database> database_;
  std::optional<Identity> identity_;  // Set once this connection has enlisted.
  Shipment shipment_;
  std::optional<Shipment> adopted_;
  std::set<std::string> unshippable_;
  std::uint64_t heard_ = 0;
  std::uint64_t told_obeyed_ = 0;
  std::vector<std::string> told_held_;
  std::string told_status_;
  bool is_healthy_ = true;
  bool ships_well_ = true;
  Clock::time_point next_check_in_;
  Clock::time_point next_shipping_;
  Clock::time_point next_search_;

  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace egret::fleet
