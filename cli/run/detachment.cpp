#include "cli/run/detachment.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <tuple>

#include "cli/command.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

Result<int> await_detached_start(pid_t child, const sandbox::Channel& channel) {
  const auto word = channel.receive();
  if (word && word->what == sandbox::Say::ready) {
    print_line(word->text);
    return exit_success;
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!word) return word.error();
  if (!WIFEXITED(status) || WEXITSTATUS(status) == exit_success)
    return error("the run ended before it started");
  return WEXITSTATUS(status);  // It has said why.
}

// A caller that has closed one would otherwise have it taken for the next file that is opened.
Status fill_standard_streams() {
  for (;;) {
    Fd filler(::open("/dev/null", O_RDWR));  // NOLINT(android-cloexec-open): it is to be inherited.
    if (!filler) return system_error("cannot open /dev/null");
    if (filler.get() > STDERR_FILENO) return {};
    filler.release();
  }
}

}  // namespace

Result<int> Detachment::run(const std::function<Result<int>(Detachment&)>& work) {
  EGRET_TRY(fill_standard_streams());
  EGRET_TRY(cli::finish_output());
  EGRET_ASSIGN(auto ends, sandbox::Channel::make_pair());
  const pid_t child = ::fork();
  if (child < 0) return system_error("cannot go into the background");
  (child == 0 ? ends.first : ends.second).close();
  if (child > 0) return await_detached_start(child, ends.first);

  Detachment detachment(std::move(ends.second));
  auto status = work(detachment);
  if (!status && detachment.has_left_) detachment.report_failure(status.error());
  return status;
}

Status Detachment::leave_terminal() {
  EGRET_ASSIGN(const Fd nothing, open_file("/dev/null", O_RDONLY));
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot go into the background");
  held_.reset(ends[0]);
  const Fd output(ends[1]);
  has_left_ = true;
  if (::setsid() < 0 || ::dup2(nothing.get(), STDIN_FILENO) < 0 ||
      ::dup2(output.get(), STDOUT_FILENO) < 0 || ::dup2(output.get(), STDERR_FILENO) < 0) {
    return system_error("cannot go into the background");
  }
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // The helper gives the command the default again.
  return {};
}

Status Detachment::keep_output(const Path& file) {
  EGRET_ASSIGN(output_, OutputLog::start(std::move(held_), file));
  return {};
}

// The caller may have gone.
void Detachment::report_start(std::string_view run) {
  std::ignore = caller_.send(sandbox::Say::ready, 0, run);
  caller_.close();
}

void Detachment::report_failure(const Error& failure) { caller_.send_failure(failure); }

}  // namespace egret::cli
