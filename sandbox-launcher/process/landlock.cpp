#include "sandbox-launcher/process/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {
namespace {

// Debian 12's headers stop at version 2.
constexpr int truncate_version = 3;
constexpr int scopes_version = 6;
constexpr std::uint64_t right_to_truncate = 1U << 14;
constexpr std::uint64_t scope_abstract_sockets = 1U << 0;
constexpr std::uint64_t scope_signals = 1U << 1;

struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

constexpr std::uint64_t rights_of_version_2 = (LANDLOCK_ACCESS_FS_REFER << 1) - 1;
constexpr std::uint64_t rights_to_read =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t rights_to_write_file = LANDLOCK_ACCESS_FS_WRITE_FILE | right_to_truncate;

Status allow_beneath(const Fd& ruleset, int place, std::uint64_t rights) {
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = place};
  if (::syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
    return system_error("cannot add a Landlock rule");
  }
  return {};
}

Status allow_mounts(const Fd& ruleset, const SandboxPlan& plan, std::uint64_t handled) {
  EGRET_ASSIGN(const Fd root, open_place("/"));
  EGRET_TRY(allow_beneath(ruleset, root.get(), rights_to_read));
  for (const auto& mount : plan.mounts) {
    if (!mount.writable && mount.kind != Mount::Kind::device) continue;
    const auto place = open_place(mount.target);
    if (!place && place.error().code == ENOENT) continue;  // It is in a hidden folder.
    if (!place) return place.error();
    const auto rights = is_folder_place(*place) ? handled : handled & rights_to_write_file;
    EGRET_TRY(allow_beneath(ruleset, place->get(), rights));
  }
  return {};
}

// So that /dev/stdin and /dev/stdout work when they are files of the host's.
Status allow_streams(const Fd& ruleset, std::uint64_t handled) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int mode = ::fcntl(stream, F_GETFL) & O_ACCMODE;
    std::uint64_t rights = 0;
    if (mode != O_WRONLY) rights |= LANDLOCK_ACCESS_FS_READ_FILE;
    if (mode != O_RDONLY) rights |= rights_to_write_file;
    const Status allowed = allow_beneath(ruleset, stream, rights & handled);
    if (!allowed && allowed.error().code != EBADFD) return allowed.error();  // A pipe or a socket.
  }
  return {};
}

}  // namespace

int landlock_version() {
  const long version =
      ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return version < 0 ? 0 : static_cast<int>(version);
}

Status enter_landlock(const SandboxPlan& plan) {
  const int version = landlock_version();
  RulesetAttributes handled;
  // A process under rules for files can mount nothing, even in a namespace of its own.
  if (version >= landlock_files_version && !plan.nested) {
    handled.files = rights_of_version_2 | (version >= truncate_version ? right_to_truncate : 0);
  }
  if (version >= scopes_version) handled.scopes = scope_abstract_sockets | scope_signals;
  if (handled.files == 0 && handled.scopes == 0) return {};

  const Fd ruleset(
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!ruleset) return system_error("cannot make the Landlock rules");
  if (handled.files != 0) {
    EGRET_TRY(allow_mounts(ruleset, plan, handled.files));
    EGRET_TRY(allow_streams(ruleset, handled.files));
  }
  if (::syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    return system_error("cannot apply the Landlock rules");
  }
  return {};
}

}  // namespace egret::sandbox
