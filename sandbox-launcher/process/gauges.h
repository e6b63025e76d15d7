// How init holds the command to the plan's bounds: by cgroups where there are any, and by a census
// where there are none.
#pragma once

#include <chrono>
#include <vector>

#include "base/fd.h"
#include "sandbox-launcher/process/census.h"

namespace egret::sandbox {

// The cgroups that limit the command. Either file may be missing.
struct Quotas {
  std::vector<Fd> entrances;  // Each `cgroup.procs` that the command must join.
  Fd memory_events;           // These count the breaches.
  Fd pids_events;

  // Those that an engine has put this container in.
  static Quotas of_container(const Bounds& bounds);
};

// The threads of a container's init, which share its cgroup.
inline constexpr std::uint64_t container_init_threads = 3;

class Gauges {
 public:
  // `plan` must outlive it.
  Gauges(const SandboxPlan& plan, Quotas quotas) : plan_(plan), quotas_(std::move(quotas)) {}

  // Puts the calling process, which is about to become the command, under the limits. Fails if one
  // cannot be enforced.
  Status enter() const;

  // Has the kernel kill that process sooner than init, which has a breach to report. It must hold
  // none of init's descriptors by now.
  void stand_before_init() const;

  // Until the next look is due. Negative if none ever is.
  int patience_ms() const;

  // The limits that have been breached for the first time. Where a breach of memory does not end
  // the run, the largest process is killed, as a cgroup would have it.
  Result<std::vector<Resource>> look(const std::vector<pid_t>& copies_of_init);

 private:
  Status limit_pids() const;
  Result<bool> is_over_memory(const Census& rough, const std::vector<pid_t>& copies_of_init) const;

  const SandboxPlan& plan_;
  Quotas quotas_;
  std::chrono::steady_clock::time_point next_look_;
  std::vector<Resource> breached_;
};

}  // namespace egret::sandbox
