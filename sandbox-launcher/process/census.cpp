#include "sandbox-launcher/process/census.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>

#include "base/handle.h"
#include "base/text.h"

namespace egret::sandbox {
namespace {

struct ProcessUse {
  std::uint64_t threads = 0;
  std::uint64_t own_kib = 0;
  std::uint64_t shared_kib = 0;
};

// Calls `visit` with each entry of a folder of /proc whose name is a number, while it returns true.
template <typename Visit>
bool each_task_in(const Path& folder, Visit visit) {
  const Handle<DIR, ::closedir> listing(::opendir(folder.c_str()));
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const auto id = parse_number<pid_t>(entry->d_name);
    if (id && !visit(*id, folder / entry->d_name)) break;
  }
  return listing != nullptr;
}

// False for a thread that has ended. gVisor has only VmRSS.
bool read_memory_use(const Path& task, bool shares_out, ProcessUse& use) {
  const std::string status = kernel_text(task / "status");
  use.threads = std::max(use.threads, number_after(status, "Threads:").value_or(0));
  const auto resident = number_after(status, "VmRSS:");
  if (resident.value_or(0) == 0) return false;
  use.own_kib = number_after(status, "RssAnon:").value_or(resident.value_or(0)) +
                number_after(status, "VmSwap:").value_or(0);
  use.shared_kib = number_after(status, "RssShmem:").value_or(0);

  const std::string shares = shares_out ? kernel_text(task / "smaps_rollup") : "";
  if (const auto own = number_after(shares, "Pss_Anon:")) {
    use.own_kib = *own + number_after(shares, "SwapPss:").value_or(0);
    use.shared_kib = number_after(shares, "Pss_Shmem:").value_or(0);
  }
  return true;
}

// A process whose first thread has ended shows its memory only under the others.
ProcessUse use_of(const Path& process, bool shares_out) {
  ProcessUse use;
  if (read_memory_use(process, shares_out, use) || use.threads < 2) return use;
  each_task_in(process / "task", [&](pid_t /*id*/, const Path& thread) {
    return !read_memory_use(thread, shares_out, use);
  });
  return use;
}

std::uint64_t size_of_files_in_memory(const SandboxPlan& plan) {
  std::uint64_t size = 0;
  for (const Mount& mount : plan.mounts) {
    struct statvfs info {};
    if (mount.kind == Mount::Kind::memory && mount.writable &&
        ::statvfs(mount.target.c_str(), &info) == 0) {
      size += (info.f_blocks - info.f_bfree) * info.f_frsize;
    }
  }
  return size;
}

}  // namespace

Result<Census> Census::take(const SandboxPlan& plan, bool shares_out) {
  Census census;
  ProcessUse all;
  std::uint64_t most_kib = 0;
  const bool listed = each_task_in("/proc", [&](pid_t id, const Path& process) {
    const ProcessUse use = id == 1 ? ProcessUse() : use_of(process, shares_out);
    census.pids += use.threads;
    all.own_kib += use.own_kib;
    all.shared_kib += use.shared_kib;
    if (use.own_kib + use.shared_kib > most_kib) {
      most_kib = use.own_kib + use.shared_kib;
      census.largest = id;
    }
    return true;
  });
  if (!listed) return system_error("cannot count what the sandbox uses");
  // Shared memory is mostly those same files, mapped.
  census.memory =
      all.own_kib * 1024 + std::max(all.shared_kib * 1024, size_of_files_in_memory(plan));
  return census;
}

std::string kernel_text(const Fd& file) {
  std::array<char, 16384> text;
  const ssize_t size = ::pread(file.get(), text.data(), text.size(), 0);
  return {text.data(), static_cast<std::size_t>(std::max(size, ssize_t{0}))};
}

std::string kernel_text(const Path& file) {
  return kernel_text(Fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC)));
}

// The last such line, since the first of `status` holds a name that the process chose.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view label) {
  std::optional<std::uint64_t> number;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(label)) continue;
    const std::string_view value = trim(line.substr(label.size()));
    if (const auto found = parse_number<std::uint64_t>(value.substr(0, value.find(' '))))
      number = found;
  }
  return number;
}

}  // namespace egret::sandbox
