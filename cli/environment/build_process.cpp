#include "cli/environment/build_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <tuple>

#include "cli/console.h"
#include "cli/run/sandboxed_run.h"

namespace egret::cli {
namespace {

// A run changes its process for good: its limits, its threads, its standard streams.
Result<int> become_build(PolicyFile policy, const RunOptions& options, pid_t parent) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent) return exit_not_started;
  EGRET_ASSIGN(const Fd nothing, open_file("/dev/null", O_RDONLY));
  if (::dup2(nothing.get(), STDIN_FILENO) < 0 || ::dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
    return system_error("cannot give the build its streams");
  return run_under(std::move(policy), options);
}

// What nohup or a shell's `&` has set to be ignored is left so.
sigset_t signals_for_build() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGCHLD);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      ::sigaddset(&set, signal);
  }
  return set;
}

// A second request to end is not left to the script.
Status await_build(pid_t child, const sigset_t& signals) {
  int requests = 0;
  int status = 0;
  for (pid_t ended = 0; (ended = ::waitpid(child, &status, WNOHANG)) != child;) {
    if (ended < 0) return system_error("cannot wait for it");
    const int signal = ::sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) ::kill(child, ++requests > 1 ? SIGKILL : signal);
  }
  if (requests > 0 || !WIFEXITED(status)) return error("it was interrupted");
  if (WEXITSTATUS(status) != 0) return error("it ended with status {}", WEXITSTATUS(status));
  return {};
}

}  // namespace

Status run_apart(PolicyFile policy, const RunOptions& options) {
  EGRET_TRY(finish_output());
  const sigset_t signals = signals_for_build();
  sigset_t mask_before;
  ::sigprocmask(SIG_BLOCK, &signals, &mask_before);
  const auto handler_before = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) {
    ::sigprocmask(SIG_SETMASK, &mask_before, nullptr);
    const auto status = become_build(std::move(policy), options, parent);
    if (!status) complain(status.error().message);
    ::_exit(status ? *status : exit_not_started);  // What is on the stack is the parent's to undo.
  }
  Status outcome = child > 0 ? await_build(child, signals) : system_error("cannot start it");
  std::ignore = std::signal(SIGCHLD, handler_before);
  ::sigprocmask(SIG_SETMASK, &mask_before, nullptr);
  return outcome;
}

}  // namespace egret::cli
