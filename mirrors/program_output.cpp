#include "mirrors/program_output.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

#include "base/c_list.h"
#include "base/fd.h"
#include "base/text.h"

namespace egret::mirrors {
namespace {

constexpr std::size_t max_output_bytes = std::size_t{64} * 1024;
constexpr std::chrono::seconds max_wait{30};

Result<pid_t> spawn(std::vector<std::string>& command, std::vector<std::string>& environment,
                    const Fd& output) {
  posix_spawn_file_actions_t steps;
  int failure = ::posix_spawn_file_actions_init(&steps);
  if (failure != 0) return errno_error(failure, "it cannot be started");
  const auto then = [&failure](int result) { failure = failure != 0 ? failure : result; };
  then(::posix_spawn_file_actions_adddup2(&steps, output.get(), STDOUT_FILENO));
  then(::posix_spawn_file_actions_addopen(&steps, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
  then(::posix_spawn_file_actions_addopen(&steps, STDERR_FILENO, "/dev/null", O_WRONLY, 0));
  then(::posix_spawn_file_actions_addchdir_np(&steps, "/"));

  pid_t child = 0;
  if (failure == 0) {
    failure = ::posix_spawn(&child, command.front().c_str(), &steps, nullptr,
                            as_c_list(command).data(), as_c_list(environment).data());
  }
  ::posix_spawn_file_actions_destroy(&steps);
  if (failure != 0) return errno_error(failure, "it cannot be started");
  return child;
}

Result<std::string> read_in_time(const Fd& input) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + max_wait;
  std::string text;
  std::array<char, 4096> chunk{};
  while (text.size() <= max_output_bytes) {
    const auto left = (deadline - Clock::now()) / std::chrono::milliseconds(1);
    pollfd wanted{.fd = input.get(), .events = POLLIN};
    const int ready = left > 0 ? ::poll(&wanted, 1, static_cast<int>(left)) : 0;
    if (ready == 0) return error("it gave no answer in {} seconds", max_wait.count());
    const ssize_t size = ready > 0 ? ::read(input.get(), chunk.data(), chunk.size()) : -1;
    if (size == 0) return text;
    if (size > 0) text.append(chunk.data(), static_cast<std::size_t>(size));
    if (size < 0 && errno != EINTR) return system_error("its answer cannot be read");
  }
  return error("it printed over {} bytes", max_output_bytes);
}

Result<std::string> run_to_end(std::vector<std::string>& command,
                               std::vector<std::string>& environment) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("it cannot be started");
  const Fd input(ends[0]);
  EGRET_ASSIGN(const pid_t child, spawn(command, environment, Fd(ends[1])));

  auto output = read_in_time(input);
  if (!output) ::kill(child, SIGKILL);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (output && status != 0) return error("run it yourself to see why");
  return output;
}

}  // namespace

Result<std::string> output_of(std::vector<std::string> command,
                              std::vector<std::string> environment) {
  auto output = run_to_end(command, environment);
  if (output) return output;
  return error("`{}` failed: {}", printable(fmt::format("{}", fmt::join(command, " "))),
               output.error().message);
}

}  // namespace egret::mirrors
