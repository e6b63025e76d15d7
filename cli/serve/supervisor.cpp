#include "cli/serve/supervisor.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>

#include "base/environment.h"
#include "cli/console.h"

namespace egret::cli {

Result<Fd> queue_service_signals() {
  sigset_t taken{};
  ::sigemptyset(&taken);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) ::sigaddset(&taken, number);
  Fd queue(::signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!queue) return system_error("cannot wait for signals");
  ::sigaddset(&taken, SIGPIPE);  // A reader of the messages may leave.
  ::pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  return queue;
}

std::optional<int> take_signal(const Fd& queue) {
  signalfd_siginfo info{};
  if (::read(queue.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

void notify_supervisor(std::string_view state) {
  const auto name = variable("NOTIFY_SOCKET");
  if (!name) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = name->copy(address.sun_path, sizeof address.sun_path);
  if (name->starts_with('@')) address.sun_path[0] = 0;
  const Fd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
               reinterpret_cast<sockaddr*>(&address),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size)) < 0) {
    say("warning: {}", system_error("cannot write to NOTIFY_SOCKET").message);
  }
}

}  // namespace egret::cli
