#include "cli/dashboard/starting.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

#include "base/c_list.h"
#include "base/text.h"
#include "cli/policy_reader.h"
#include "control/registry.h"

namespace egret::cli {
namespace {

// A mistake in an untrusted file is not described, since that could quote any file of the host's.
Status check_startable(const Path& policy) {
  if (const auto bytes = read_policy_bytes(policy); !bytes)
    return Error{bytes.error().message, EINVAL};
  if (load_trusted_policy_at(policy, true, false)) return {};
  return Error{fmt::format("{0} is not a trusted policy; read it, then run `egret trust -c {0}`",
                           printable(shell_quote(policy.native()))),
               EPERM};
}

Result<pid_t> spawn_egret(std::vector<std::string> words, const Path& folder, const Fd& output,
                          const Fd& errors) {
  const std::vector<char*> arguments = as_c_list(words);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  sigset_t none;
  ::sigemptyset(&none);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int code =
      ::posix_spawn(&child, "/proc/self/exe", &actions, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return Error{errno_error(code, "cannot start the run").message};
  return child;
}

std::string text_written_to(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  const auto text = read_secret(file.get(), "its output", std::size_t{1} << 20);
  return std::string(text ? trim(text->reveal()) : "");
}

}  // namespace

Result<std::string> start_detached_run(const Path& state_folder, const Start& start) {
  std::error_code ignored;
  const Path policy =
      is_directory(start.policy, ignored) ? start.policy / policy_file_name : start.policy;
  EGRET_TRY(check_startable(policy));
  if (!start.name.empty()) EGRET_TRY(control::claim_run_name(state_folder, start.name));

  std::vector<std::string> words{"egret", "run", "--detach"};
  if (policy.filename() != policy_file_name) words.push_back("--config=" + policy.native());
  if (!start.name.empty()) words.push_back("--name=" + start.name);
  words.emplace_back("--");
  words.insert(words.end(), start.command.begin(), start.command.end());

  const Fd output(::memfd_create("output", MFD_CLOEXEC));
  const Fd errors(::memfd_create("errors", MFD_CLOEXEC));
  if (!output || !errors) return Error{system_error("cannot start the run").message};
  EGRET_ASSIGN(const pid_t child,
               spawn_egret(std::move(words), policy.parent_path(), output, errors));
  int status = -1;
  ::waitpid(child, &status, 0);
  if (status != 0) return Error{"the run did not start: " + text_written_to(errors), ENOEXEC};
  return text_written_to(output);
}

}  // namespace egret::cli
