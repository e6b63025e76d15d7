#include "sandbox-launcher/process/command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>

#include "base/c_list.h"
#include "base/text.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/process/landlock.h"

namespace egret::sandbox {
namespace {

constexpr int report_descriptor = 3;

Error execution_error(int code, const SandboxPlan& plan, const std::string& program) {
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

// For good, and not just on exec: others may run inside by now, and this process is about to be
// open to them.
Status close_inits_descriptors(const SandboxPlan& plan, Channel& report) {
  if (report.fd() != report_descriptor) {
    if (::dup3(report.fd(), report_descriptor, O_CLOEXEC) < 0)
      return system_error("cannot close descriptors");
    report = Channel(Fd(report_descriptor));
  }
  // gVisor may lack the call. There, init has inherited nothing but its standard streams.
  if (::close_range(report_descriptor + 1, ~0U, 0) != 0 && plan.backend != Backend::gvisor) {
    return system_error("cannot close descriptors");
  }
  return {};
}

// Returns only if it fails.
Status become_job(const SandboxPlan& plan, const Job& job, const Gauges& gauges, Channel& report) {
  EGRET_TRY(gauges.enter());
  if ((job.has_own_session ? ::setsid() : ::setpgid(0, 0)) < 0 ||
      (job.foreground_of >= 0 && ::tcsetpgrp(job.foreground_of, ::getpid()) != 0)) {
    return system_error("cannot give the command its own job");
  }
  int number = 0;
  for (const int stream : job.streams) {
    if (::dup2(stream, number++) < 0) return system_error("cannot pass the standard streams on");
  }
  EGRET_TRY(close_inits_descriptors(plan, report));
  gauges.stand_before_init();
  if (::chdir(plan.working_folder.c_str()) != 0) {
    return system_error("cannot enter {} in the sandbox", shown(plan.working_folder));
  }
  EGRET_TRY(enter_landlock(plan));

  // Init's environment is empty, and execvp looks for PATH in it.
  for (const auto* variables : {&plan.environment, &job.variables}) {
    for (const auto& [name, value] : *variables) {
      if (::setenv(name.c_str(), value.c_str(), 1) != 0) {
        return system_error("cannot set {}", printable(name));
      }
    }
  }
  std::vector<std::string> words = job.words;
  const std::vector<char*> arguments = as_c_list(words);

  if (job.is_gated && ::prctl(PR_SET_DUMPABLE, 1) != 0)
    return system_error("cannot let init see which program starts");
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvp(arguments.front(), arguments.data());
  return execution_error(errno, plan, job.words.front());
}

}  // namespace

bool Child::is_copy_of_init() const {
  pollfd news{report.fd(), POLLIN, 0};
  return is_starting() && ::poll(&news, 1, 0) == 0;
}

Status Child::check() {
  pollfd news{report.fd(), POLLIN, 0};
  if (!is_starting() || ::poll(&news, 1, 0) <= 0) return {};
  EGRET_TRY(std::exchange(report, {}).expect(Say::closed));
  return {};
}

Result<Child> start_job(const SandboxPlan& plan, const Job& job, const Gauges& gauges) {
  // The child's end closes when it executes the program, or else carries the reason.
  EGRET_ASSIGN(auto report, Channel::make_pair());
  const pid_t child = ::fork();
  if (child < 0) return system_error("cannot start {}", printable(job.words.front()));
  if (child == 0) {
    const Error failure = become_job(plan, job, gauges, report.second).error();
    report.second.send_failure(failure);
    ::_exit(EXIT_FAILURE);
  }
  return Child{child, std::move(report.first)};
}

}  // namespace egret::sandbox
