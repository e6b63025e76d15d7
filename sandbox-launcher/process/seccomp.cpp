#include "sandbox-launcher/process/seccomp.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/fd.h"
#include "base/handle.h"

namespace egret::sandbox {
namespace {

struct Refusal {
  int call;
  int code = EPERM;
  std::optional<scmp_arg_cmp> when;
};

constexpr std::array forbidden_calls{
    // Keyrings belong to the user, not to a namespace.
    SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(keyctl),
    // Much used by kernel exploits. What io_uring does also passes no filter.
    SCMP_SYS(bpf), SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(io_uring_setup),
    SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
    // These open files without a path, or read the kernel's log.
    SCMP_SYS(open_by_handle_at), SCMP_SYS(syslog),
    // The machine's own business. They need a capability too.
    SCMP_SYS(init_module), SCMP_SYS(finit_module), SCMP_SYS(delete_module), SCMP_SYS(kexec_load),
    SCMP_SYS(kexec_file_load), SCMP_SYS(reboot), SCMP_SYS(swapon), SCMP_SYS(swapoff),
    SCMP_SYS(acct), SCMP_SYS(quotactl), SCMP_SYS(settimeofday), SCMP_SYS(clock_settime)};

constexpr std::array nesting_calls{
    SCMP_SYS(setns),  SCMP_SYS(mount),     SCMP_SYS(umount2),    SCMP_SYS(pivot_root),
    SCMP_SYS(fsopen), SCMP_SYS(fsconfig),  SCMP_SYS(fsmount),    SCMP_SYS(fspick),
    SCMP_SYS(chroot), SCMP_SYS(open_tree), SCMP_SYS(move_mount), SCMP_SYS(mount_setattr)};

constexpr std::array<scmp_datum_t, 7> namespace_flags{CLONE_NEWUSER,  CLONE_NEWNS,  CLONE_NEWNET,
                                                      CLONE_NEWPID,   CLONE_NEWIPC, CLONE_NEWUTS,
                                                      CLONE_NEWCGROUP};

// The kernel ignores the upper half of an int argument, so the filter must too.
scmp_arg_cmp int_equals(unsigned argument, scmp_datum_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, 0xFFFFFFFF, value};
}

// Only families that the network namespace confines are left. vsock, for one, reaches the
// hypervisor from any of them.
void refuse_socket_families(std::vector<Refusal>& refusals) {
  for (const int call : {SCMP_SYS(socket), SCMP_SYS(socketpair)}) {
    refusals.push_back({call, EAFNOSUPPORT, scmp_arg_cmp{0, SCMP_CMP_GT, AF_NETLINK, 0}});
    for (scmp_datum_t family = 0; family < AF_NETLINK; ++family) {
      if (family == AF_UNIX || family == AF_INET || family == AF_INET6) continue;
      refusals.push_back({call, EAFNOSUPPORT, scmp_arg_cmp{0, SCMP_CMP_EQ, family, 0}});
    }
  }
}

void refuse_nesting(std::vector<Refusal>& refusals) {
  for (const int call : nesting_calls) refusals.push_back({call});
  for (const auto flag : namespace_flags) {
    for (const int call : {SCMP_SYS(clone), SCMP_SYS(unshare)}) {
      refusals.push_back({call, EPERM, scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, flag, flag}});
    }
  }
  // Its flags are in memory, where a filter cannot look. This answer makes libc use clone.
  refusals.push_back({SCMP_SYS(clone3), ENOSYS});
}

std::vector<Refusal> all_refusals(bool nested) {
  std::vector<Refusal> refusals;
  refusals.reserve(forbidden_calls.size());
  for (const int call : forbidden_calls) refusals.push_back({call});
  // Typing into a terminal, pasting into a console, and loading another line discipline.
  for (const scmp_datum_t request : std::array<scmp_datum_t, 3>{TIOCSTI, TIOCLINUX, TIOCSETD}) {
    refusals.push_back({SCMP_SYS(ioctl), EPERM, int_equals(1, request)});
  }
  refuse_socket_families(refusals);
  if (!nested) refuse_nesting(refusals);
  return refusals;
}

Status seccomp_outcome(int result) {
  if (result != 0) return errno_error(-result, "cannot make the seccomp filter");
  return {};
}

}  // namespace

Result<std::string> make_seccomp_filter(bool nested) {
  const Handle<void, seccomp_release> filter(seccomp_init(SCMP_ACT_ALLOW));
  if (!filter) return seccomp_outcome(-ENOMEM).error();
  // Another architecture's calls have other numbers, and would pass every rule.
  EGRET_TRY(seccomp_outcome(
      seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)));
  for (const auto& [call, code, when] : all_refusals(nested)) {
    const auto action = SCMP_ACT_ERRNO(static_cast<std::uint32_t>(code));
    EGRET_TRY(seccomp_outcome(
        seccomp_rule_add_array(filter.get(), action, call, when ? 1 : 0, when ? &*when : nullptr)));
  }
  const Fd file(::memfd_create("filter", MFD_CLOEXEC));
  if (!file) return system_error("cannot make the seccomp filter");
  EGRET_TRY(seccomp_outcome(seccomp_export_bpf(filter.get(), file.get())));
  const off_t size = ::lseek(file.get(), 0, SEEK_CUR);
  std::string program(static_cast<std::size_t>(std::max(size, off_t{0})), '\0');
  if (::pread(file.get(), program.data(), program.size(), 0) != size) {
    return system_error("cannot make the seccomp filter");
  }
  return program;
}

}  // namespace egret::sandbox
