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

// Any other failure must not pass for a process that uses nothing: the agent can bring one about,
// by lowering init's limit on descriptors.
Status unless_it_has_ended() {
  return errno == ENOENT || errno == ESRCH ? Status()
                                           : system_error("cannot count what the sandbox uses");
}

// The processes in /proc, or the threads in one's `task`.
Result<std::vector<pid_t>> ids_in(const Path& folder) {
  std::vector<pid_t> ids;
  const Handle<DIR, ::closedir> listing(::opendir(folder.c_str()));
  if (!listing) EGRET_TRY(unless_it_has_ended());
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (const auto id = parse_number<pid_t>(entry->d_name)) ids.push_back(*id);
  }
  return ids;
}

// False for a thread that has ended. gVisor has only VmRSS.
Result<bool> read_memory_use(const Path& task, bool shares_out, ProcessUse& use) {
  const Path path = task / "status";
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) EGRET_TRY(unless_it_has_ended());
  const std::string status = kernel_text(file);
  use.threads = std::max(use.threads, number_after(status, "Threads:").value_or(0));
  const std::uint64_t resident = number_after(status, "VmRSS:").value_or(0);
  if (resident == 0) return false;
  use.own_kib = number_after(status, "RssAnon:").value_or(resident) +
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
Result<ProcessUse> use_of(pid_t id, bool shares_out) {
  const Path process = fmt::format("/proc/{}", id);
  ProcessUse use;
  EGRET_ASSIGN(bool is_read, read_memory_use(process, shares_out, use));
  if (is_read || use.threads < 2) return use;
  EGRET_ASSIGN(const auto threads, ids_in(process / "task"));
  for (auto thread = threads.begin(); !is_read && thread != threads.end(); ++thread) {
    EGRET_ASSIGN(is_read,
                 read_memory_use(process / "task" / std::to_string(*thread), shares_out, use));
  }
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

Result<Census> Census::take(const SandboxPlan& plan, bool shares_out,
                            const std::vector<pid_t>& copies_of_init) {
  Census census;
  ProcessUse all;
  std::uint64_t most_kib = 0;
  EGRET_ASSIGN(const auto ids, ids_in("/proc"));
  for (const pid_t id : ids) {
    if (id == 1) continue;
    EGRET_ASSIGN(const ProcessUse use, use_of(id, shares_out));
    census.pids += use.threads;
    if (std::ranges::count(copies_of_init, id) > 0) continue;
    all.own_kib += use.own_kib;
    all.shared_kib += use.shared_kib;
    if (use.own_kib + use.shared_kib > most_kib) {
      most_kib = use.own_kib + use.shared_kib;
      census.largest = id;
    }
  }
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
