#include "cli/mcp/server_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/c_list.h"
#include "base/text.h"
#include "cli/command.h"

namespace egret::cli {
namespace {

// egret has threads, so from the fork on nothing here may allocate or take a lock.
struct ServerOrder {
  char* const* arguments;
  char* const* variables;
  int input;
  int output;
  int line;  // It carries back an errno value if the command cannot be run, or else 0.
};

int shell_status(int raw) { return WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw); }

[[noreturn]] void become_server(const ServerOrder& order, int failures) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
  sigset_t none{};
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::execvpe(order.arguments[0], order.arguments, order.variables);
  const int cause = errno;
  std::ignore = ::write(failures, &cause, sizeof cause);
  ::_exit(exit_not_started);
}

// Whatever has left the server's process group comes to the keeper as its parents die.
void kill_orphans() {
  for (bool has_killed = true; std::exchange(has_killed, false);) {
    const Fd list(::open("/proc/thread-self/children", O_RDONLY));
    std::array<char, 4096> buffer{};
    const ssize_t size = list ? ::read(list.get(), buffer.data(), buffer.size()) : 0;
    std::string_view ids(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    for (auto end = ids.find(' '); end != std::string_view::npos; end = ids.find(' ')) {
      const pid_t child = parse_number<pid_t>(ids.substr(0, end)).value_or(0);
      if (child > 0 && ::kill(child, SIGKILL) == 0 && ::waitpid(child, nullptr, 0) == child)
        has_killed = true;
      ids.remove_prefix(end + 1);
    }
  }
}

// Reaps the others. The server is left, so that its group's id stays its own.
bool has_server_ended(pid_t server) {
  for (;;) {
    siginfo_t ended{};
    if (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
    if (ended.si_pid == 0 || ended.si_pid == server) return ended.si_pid == server;
    ::waitpid(ended.si_pid, nullptr, 0);
  }
}

void pass_signals_to(pid_t server, int line, int children) {
  while (!has_server_ended(server)) {
    std::array<pollfd, 2> events{{{line, POLLIN, 0}, {children, POLLIN, 0}}};
    ::poll(events.data(), events.size(), -1);
    signalfd_siginfo taken{};
    if (events[1].revents != 0) std::ignore = ::read(children, &taken, sizeof taken);
    if (events[0].revents == 0) continue;
    char number = 0;
    if (::read(line, &number, 1) != 1) return;
    ::kill(-server, number);
  }
}

[[noreturn]] void become_keeper(const ServerOrder& order) {
  constexpr int line = STDERR_FILENO + 1;
  sigset_t signals{};
  ::sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  ::setsid();  // A signal for egret's group reaches the server once, and spares the keeper.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::dup2(order.input, STDIN_FILENO);
  ::dup2(order.output, STDOUT_FILENO);
  ::dup2(order.line, line);
  ::fcntl(line, F_SETFD, FD_CLOEXEC);
  ::closefrom(line + 1);
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  const int children = ::signalfd(-1, &signals, SFD_CLOEXEC);
  std::array<int, 2> failures{};
  const pid_t server = children >= 0 && ::pipe2(failures.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (server == 0) become_server(order, failures[1]);

  int cause = server < 0 ? errno : 0;
  for (const int passed : {STDIN_FILENO, STDOUT_FILENO, failures[1]}) ::close(passed);
  if (server > 0) std::ignore = ::read(failures[0], &cause, sizeof cause);
  std::ignore = ::write(line, &cause, sizeof cause);
  if (server < 0) ::_exit(exit_not_started);
  pass_signals_to(server, line, children);
  ::kill(-server, SIGKILL);
  ::kill(server, SIGKILL);
  int raw = 0;
  ::waitpid(server, &raw, 0);
  kill_orphans();
  ::_exit(shell_status(raw));
}

Status make_server_pipe(Fd& reader, Fd& writer) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
  reader.reset(ends[0]);
  writer.reset(ends[1]);
  return {};
}

}  // namespace

Result<std::unique_ptr<ServerProcess>> ServerProcess::start(std::vector<std::string> command) {
  const std::vector<char*> arguments = as_c_list(command);
  std::vector<char*> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("EGRET_VAULT_")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);

  auto process = std::make_unique<ServerProcess>();
  Fd its_input;
  Fd its_output;
  EGRET_TRY(make_server_pipe(its_input, process->input));
  EGRET_TRY(make_server_pipe(process->output, its_output));
  for (const Fd* own : {&process->input, &process->output})
    ::fcntl(own->get(), F_SETFL, O_NONBLOCK);
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_error("cannot make a socket");
  process->line_.reset(ends[0]);
  Fd its_line(ends[1]);

  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it is ignored, no status is kept.
  process->keeper_ = ::fork();
  if (process->keeper_ < 0) return system_error("cannot start a process");
  if (process->keeper_ == 0) {
    become_keeper(
        {arguments.data(), variables.data(), its_input.get(), its_output.get(), its_line.get()});
  }
  its_line.reset();
  int cause = ECHILD;
  ::recv(process->line_.get(), &cause, sizeof cause, MSG_WAITALL);
  if (cause != 0) return errno_error(cause, "cannot run " + printable(command.front()));
  return process;
}

void ServerProcess::signal(int number) const {
  const auto byte = static_cast<char>(number);
  ::send(line_.get(), &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

int ServerProcess::finish() {
  if (keeper_ <= 0) return status_;
  ::shutdown(line_.get(), SHUT_WR);
  int raw = 0;
  while (::waitpid(keeper_, &raw, 0) < 0 && errno == EINTR) {
  }
  keeper_ = -1;
  return status_ = shell_status(raw);
}

}  // namespace egret::cli
