#include "sandbox-launcher/process/gauges.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <tuple>

namespace egret::sandbox {
namespace {

constexpr std::chrono::milliseconds least_look_interval{20};
constexpr std::chrono::milliseconds longest_look_interval{500};

// An engine drops a limit that its kernel cannot keep, with no more than a warning.
Fd events_if_limited(const Path& folder, const char* limit, std::uint64_t most,
                     const char* events) {
  const auto amount = number_after(kernel_text(folder / limit), "");
  if (!amount || *amount > most) return {};
  return Fd(::open((folder / events).c_str(), O_RDONLY | O_CLOEXEC));
}

bool has_counted(const Fd& events, std::string_view label) {
  return events && number_after(kernel_text(events), label).value_or(0) > 0;
}

}  // namespace

Quotas Quotas::of_container(const Bounds& bounds) {
  const Path root = "/sys/fs/cgroup";
  Quotas quotas;
  if (bounds.memory > 0) {
    quotas.memory_events = events_if_limited(root, "memory.max", bounds.memory, "memory.events");
    if (!quotas.memory_events) {
      quotas.memory_events = events_if_limited(root / "memory", "memory.limit_in_bytes",
                                               bounds.memory, "memory.oom_control");
    }
  }
  for (const Path& folder : {root, root / "pids"}) {
    if (bounds.pids == 0 || quotas.pids_events) continue;
    quotas.pids_events =
        events_if_limited(folder, "pids.max", bounds.pids + container_init_threads, "pids.events");
  }
  return quotas;
}

Status Gauges::enter() const {
  for (const Fd& entrance : quotas_.entrances) {
    if (::write(entrance.get(), "0", 1) != 1) return system_error("cannot enter the run's cgroup");
  }
  return plan_.bounds.pids > 0 && !quotas_.pids_events ? limit_pids() : Status();
}

// Only a process that can be dumped may write the file, and this one is about to become such a one
// anyway.
void Gauges::stand_before_init() const {
  constexpr std::string_view score = "500";
  if (plan_.bounds.memory == 0 || !plan_.in_container()) return;
  ::prctl(PR_SET_DUMPABLE, 1);
  const Fd file(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  std::ignore = ::write(file.get(), score.data(), score.size());
}

// RLIMIT_NPROC counts within a user namespace, which a container has not, and never holds root.
Status Gauges::limit_pids() const {
  constexpr std::uint64_t helper_and_init = 2;
  const Bounds& bounds = plan_.bounds;
  if (plan_.in_container() || ::getuid() == 0) {
    if (bounds.kills) return {};
    return error(
        "max_pids cannot be enforced with `on_limit: deny` here, since {}; set `on_limit: kill`",
        plan_.backend == Backend::gvisor ? "gVisor has no means to refuse a process"
                                         : "no pids cgroup can be had");
  }
  // Where a breach ends the run, the census must be able to see it. This then only holds a fork
  // bomb until the next look.
  const rlim_t most = (bounds.kills ? 2 * bounds.pids : bounds.pids) + helper_and_init;
  rlimit limit{};
  ::getrlimit(RLIMIT_NPROC, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
  if (::setrlimit(RLIMIT_NPROC, &limit) != 0) return system_error("cannot enforce max_pids");
  return {};
}

int Gauges::patience_ms() const {
  if (!plan_.bounds.any()) return -1;
  const auto left = next_look_ - std::chrono::steady_clock::now();
  return std::max(0, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count()));
}

Result<bool> Gauges::is_over_memory(const Census& rough,
                                    const std::vector<pid_t>& copies_of_init) const {
  const Bounds& bounds = plan_.bounds;
  if (quotas_.memory_events) return has_counted(quotas_.memory_events, "oom_kill ");
  if (bounds.memory == 0 || rough.memory <= bounds.memory) return false;
  EGRET_ASSIGN(const Census exact, Census::take(plan_, true, copies_of_init));
  if (exact.memory <= bounds.memory) return false;
  if (!bounds.kills && exact.largest > 0) ::kill(exact.largest, SIGKILL);
  return true;
}

Result<std::vector<Resource>> Gauges::look(const std::vector<pid_t>& copies_of_init) {
  const auto start = std::chrono::steady_clock::now();
  const Bounds& bounds = plan_.bounds;
  const bool counts_pids = bounds.pids > 0 && !quotas_.pids_events;
  Census census;
  if (counts_pids || (bounds.memory > 0 && !quotas_.memory_events)) {
    EGRET_ASSIGN(census, Census::take(plan_, false, copies_of_init));
  }
  std::vector<Resource> news;
  const auto note = [&](Resource resource, bool is_over) {
    if (is_over && std::ranges::count(breached_, resource) == 0)
      news.push_back(breached_.emplace_back(resource));
  };
  EGRET_ASSIGN(const bool over_memory, is_over_memory(census, copies_of_init));
  note(Resource::memory, over_memory);
  // A refused fork leaves no trace without a cgroup, so there the limit counts as met when it is
  // full.
  note(Resource::pids, counts_pids ? census.pids >= bounds.pids + (bounds.kills ? 1 : 0)
                                   : has_counted(quotas_.pids_events, "max "));

  // Looking takes a tenth of a core at most, unless the processes are very many.
  const auto end = std::chrono::steady_clock::now();
  next_look_ = end + std::clamp<std::chrono::nanoseconds>(10 * (end - start), least_look_interval,
                                                          longest_look_interval);
  return news;
}

}  // namespace egret::sandbox
