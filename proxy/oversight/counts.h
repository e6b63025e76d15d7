#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/file.h"
#include "proxy/oversight/fleet_link.h"
#include "proxy/oversight/slice.h"
#include "proxy/oversight/window.h"

namespace egret::proxy {

// Where what lasts of an agent's use is kept.
Path limits_folder(const Path& state_folder, std::string_view agent);

// Where one agent's counts are kept. A lasting one is a file, which is read and written under a
// lock at each use: so it outlives a crash, and all of the agent's gateways share it exactly. In a
// fleet it is a slice of the fleet's instead. For one thread at a time.
class Counts {
 public:
  enum class Use {
    test,
    take,    // If there is room.
    charge,  // Whether or not there is.
  };

  // Whether the caller can try again once there is a lease. One that cannot goes by what is known
  // of the fleet's total, and so can pass the cap.
  enum class Patience { waits, cannot_wait };

  struct Look {
    std::uint64_t total = 0;  // Before this use.
    bool has_room = false;
    std::optional<std::chrono::seconds> wait;  // Until it has, if it ever will.
  };

  // The code of the error that a lease has been asked for.
  static constexpr int awaits_lease = EINPROGRESS;

  // Unless `keeps_all`, only a count with a period is lasting. `fleet` may be null.
  Counts(const Path& state_folder, std::string_view agent, bool keeps_all,
         std::shared_ptr<FleetLink> fleet);

  Result<Look> use(std::string_view name, const policy::Cap& cap, std::uint64_t amount, Use use,
                   Patience patience = Patience::waits);

  // Whether other gateways add to this count unseen.
  bool is_leased(const policy::Cap& cap) const { return fleet_ && is_lasting(cap); }

  std::vector<Slice::Claim> claims(Slice::Occasion occasion);
  void take(const Slice::Claim& claim, const Slice::Grant& grant);
  bool has_waiting_slice() const;

 private:
  bool is_lasting(const policy::Cap& cap) const { return keeps_all_ || cap.period.count() > 0; }
  Result<Fd> open_locked(const Path& file) const;
  Status visit(std::string_view name, const policy::Cap& cap,
               const std::function<bool(Window&)>& use);
  Result<Look> use_slice(std::string_view name, const policy::Cap& cap, std::uint64_t amount,
                         Use use, Patience patience);
  void drop_lapsed_slices();

  const Path folder_;
  const bool keeps_all_;
  const std::shared_ptr<FleetLink> fleet_;
  std::map<std::string, Window, std::less<>> passing_;
  std::map<std::pair<std::string, std::chrono::seconds>, Slice> slices_;
  std::uint64_t term_ = 0;
};

}  // namespace egret::proxy
