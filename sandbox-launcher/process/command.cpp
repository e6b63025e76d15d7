#include "sandbox-launcher/process/command.h"

#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/process/channel.h"
#include "sandbox-launcher/process/landlock.h"

namespace egret::sandbox {
namespace {

Error execution_error(int code, const SandboxPlan& plan) {
  const std::string& program = plan.command.front();
  const std::string name = printable(program);
  if (code != ENOENT) return errno_error(code, "cannot run " + name);
  if (contains(program, "/") && is_present(program)) {
    return error("cannot run {}: its interpreter is not in the sandbox", name);
  }
  if (plan.in_container()) {
    return error("{}: command not found in the image {}", name, plan.image.name);
  }
  return error(
      "{}: command not found in the sandbox; put its folder on PATH, or add it to sandbox.read",
      name);
}

// Returns only if it fails.
Status become_command(const SandboxPlan& plan, const CommandStreams& streams,
                      const Gauges& gauges) {
  EGRET_TRY(gauges.enter());
  if (::setpgid(0, 0) != 0 ||
      (streams.foreground_of >= 0 && ::tcsetpgrp(streams.foreground_of, ::getpid()) != 0)) {
    return system_error("cannot give the command its own job");
  }
  int number = 0;
  for (const int stream : streams.standard) {
    if (::dup2(stream, number++) < 0) return system_error("cannot pass the standard streams on");
  }
  // gVisor may lack the call. There, init has inherited nothing but its standard streams.
  if (::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC) != 0 && plan.backend != Backend::gvisor) {
    return system_error("cannot close descriptors");
  }
  if (::chdir(plan.working_folder.c_str()) != 0) {
    return system_error("cannot enter {} in the sandbox", shown(plan.working_folder));
  }
  EGRET_TRY(enter_landlock(plan));

  // Init's environment is empty, and execvp looks for PATH in it.
  for (const auto& [name, value] : plan.environment) {
    if (::setenv(name.c_str(), value.c_str(), 1) != 0) {
      return system_error("cannot set {}", printable(name));
    }
  }
  std::vector<std::string> words = plan.command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (auto& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvp(arguments.front(), arguments.data());
  return execution_error(errno, plan);
}

}  // namespace

Result<pid_t> start_command(const SandboxPlan& plan, const CommandStreams& streams,
                            const Gauges& gauges) {
  // The child's end closes when it executes the command, or else carries the reason.
  EGRET_ASSIGN(auto report, Channel::make_pair());
  const pid_t child = ::fork();
  if (child < 0) return system_error("cannot start the command");
  if (child == 0) {
    report.second.send_failure(become_command(plan, streams, gauges).error());
    ::_exit(EXIT_FAILURE);
  }
  report.second.close();
  EGRET_TRY(report.first.expect(Say::closed));
  return child;
}

}  // namespace egret::sandbox
