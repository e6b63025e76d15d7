// What the sandbox's processes use, as its /proc shows it. This stands in for a cgroup.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

struct Census {
  std::uint64_t pids = 0;
  std::uint64_t memory = 0;  // What cannot be dropped and read again, with the files in memory.
  pid_t largest = 0;

  // It leaves process 1 out. A page that processes share counts for each, unless `shares_out`,
  // which is slower. The memory of `copies_of_init` is not the agent's, and does not count.
  static Result<Census> take(const SandboxPlan& plan, bool shares_out,
                             const std::vector<pid_t>& copies_of_init);
};

// The start of one of the kernel's small files. Empty if it cannot be read.
std::string kernel_text(const Fd& file);
std::string kernel_text(const Path& file);

// The number on the line that starts with `label`.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label);

}  // namespace egret::sandbox
