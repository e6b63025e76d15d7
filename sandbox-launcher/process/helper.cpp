#include "sandbox-launcher/process/helper.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <tuple>

#include "sandbox-launcher/process/plan_codec.h"
#include "sandbox-launcher/process/terminal.h"

namespace egret::sandbox {
namespace {

constexpr std::string_view helper_flag = "--sandbox-helper";
constexpr int control_descriptor = 3;
// So few that sending them never blocks, even while egret is suspended.
constexpr int max_notices = 50;

bool has_control_channel() {
  int type = 0;
  socklen_t size = sizeof type;
  return ::getsockopt(control_descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
         type == SOCK_SEQPACKET;
}

Result<pid_t> spawn_helper(const Channel& control) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, control.fd(), control_descriptor);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, control_descriptor + 1);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
  if (::fcntl(STDERR_FILENO, F_GETFD) != 0) {
    ::posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);
  }

  // What nohup or a shell's `&` has set to be ignored stays so for the command.
  sigset_t reset;
  std::memset(&reset, 0xFF, sizeof reset);  // Those that sigfillset skips would end up ignored.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT}) ::sigdelset(&reset, signal);
  // The helper ends when egret does, and no signal should keep it from its last check.
  sigset_t blocked;
  ::sigfillset(&blocked);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &reset);
  ::posix_spawnattr_setsigmask(&attributes, &blocked);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  std::string name = "egret";
  std::string flag(helper_flag);
  const std::array<char*, 3> arguments{name.data(), flag.data(), nullptr};
  const std::array<char*, 1> no_environment{nullptr};
  pid_t helper = 0;
  const int code = ::posix_spawn(&helper, "/proc/self/exe", &actions, &attributes, arguments.data(),
                                 no_environment.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return errno_error(code, "cannot start the sandbox's helper");
  return helper;
}

}  // namespace

// The helper's ends of the channels are closed on return, here and below, so that its death shows.
Result<std::unique_ptr<HelperProcess>> HelperProcess::spawn() {
  EGRET_ASSIGN(auto control, Channel::make_pair());
  EGRET_ASSIGN(const pid_t id, spawn_helper(control.second));
  return std::make_unique<HelperProcess>(id, std::move(control.first));
}

HelperProcess::~HelperProcess() {
  control_.close();
  while (::waitpid(id_, nullptr, finished_ ? WNOHANG : 0) < 0 && errno == EINTR) {
  }
}

Result<std::vector<Fd>> HelperProcess::await_ready() {
  EGRET_ASSIGN(Message answer, control_.receive());
  if (answer.what != Say::ready) return error("the sandbox ended unexpectedly");
  return std::move(answer.descriptors);
}

Status HelperProcess::hand_over(const SandboxPlan& plan) {
  services_ = plan.services.size();
  EGRET_ASSIGN(auto sockets, Channel::make_pair());
  sockets_ = std::move(sockets.first);
  EGRET_ASSIGN(auto init, Channel::make_pair());
  init_ = std::move(init.first);
  EGRET_ASSIGN(const Fd file, plan_as_file(plan));
  return control_.send(Say::plan, Terminal().present() ? 1 : 0, {},
                       {file.get(), sockets.second.fd(), init.second.fd()});
}

Result<Fd> HelperProcess::open_socket(const SocketArguments& arguments) {
  const std::scoped_lock one_at_a_time(sockets_mutex_);
  EGRET_TRY(sockets_.send(Say::socket, 0, bytes_of(arguments)));
  EGRET_ASSIGN(Message answer, sockets_.expect(Say::ready, 1));
  return std::move(answer.descriptors.front());
}

Status Commission::report(Say what, const Result<std::vector<std::string>>& lines) {
  if (!lines) return lines.error();
  for (std::string line : *lines) {
    if (notices == max_notices) break;
    if (++notices == max_notices) line += ". Further changes are undone without a word";
    std::ignore = control.send(what, 0, line);  // egret may have been killed.
  }
  return {};
}

std::optional<Channel> helpers_channel(int argc, char** argv) {
  if (argc != 2 || argv[1] != helper_flag || !has_control_channel()) return std::nullopt;
  return Channel(Fd(control_descriptor));
}

Status receive_commission(Commission& commission) {
  EGRET_ASSIGN(Message message, commission.control.expect(Say::plan, 3));
  EGRET_ASSIGN(commission.plan, read_plan(message.descriptors[0]));
  commission.sockets = Channel(std::move(message.descriptors[1]));
  commission.init = Channel(std::move(message.descriptors[2]));
  commission.has_terminal = message.number != 0;
  return {};
}

Result<Fd> plan_as_file(const SandboxPlan& plan) {
  Fd file(::memfd_create("plan", MFD_CLOEXEC));
  if (!file) return system_error("cannot pass the plan on");
  EGRET_TRY(write_all(file.get(), encode_plan(plan), "the plan"));
  if (::lseek(file.get(), 0, SEEK_SET) != 0) return system_error("cannot pass the plan on");
  return file;
}

}  // namespace egret::sandbox
