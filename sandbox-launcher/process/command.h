#pragma once

#include <array>

#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/process/channel.h"
#include "sandbox-launcher/process/gauges.h"

namespace egret::sandbox {

// What init starts: the command, a service, or a service's check.
struct Job {
  std::vector<std::string> words;
  std::array<int, 3> streams{};
  int foreground_of = -1;  // A terminal that it starts in the foreground of.
  bool has_own_session = false;
  bool is_gated = false;
  std::map<std::string, std::string> variables;  // Besides the plan's.
};

// A child of init's, which may have yet to start its program: a gate can hold that up.
struct Child {
  pid_t id = 0;
  Channel report;  // Readable once it has started it, or has failed to. Then closed by check().

  bool is_starting() const { return report.fd() >= 0; }
  bool is_copy_of_init() const;  // The same, as of this moment.
  // Fails if the program could not be started. It does not wait.
  Status check();
};

// Starts it behind the plan's fences, in a process group of its own. The caller must have no
// capabilities, and must have SIGTTOU blocked.
Result<Child> start_job(const SandboxPlan& plan, const Job& job, const Gauges& gauges);

}  // namespace egret::sandbox
