#include "control/peer.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/unix_socket.h"

namespace egret::control {
namespace {

Result<pid_t> listener_at(const Path& socket) {
  EGRET_ASSIGN(const Fd connection, connect_to(socket));
  ucred who{};
  socklen_t size = sizeof who;
  if (::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &who, &size) != 0 || who.pid <= 0)
    return error("its process cannot be seen from here");
  return who.pid;
}

}  // namespace

// If it still listens afterwards, it had the id all along.
Result<Peer> Peer::at(const Path& socket) {
  EGRET_ASSIGN(const pid_t id, listener_at(socket));
  Fd process(static_cast<int>(::syscall(SYS_pidfd_open, id, 0)));
  if (!process) return system_error("cannot find its process");
  EGRET_ASSIGN(const pid_t still, listener_at(socket));
  if (still != id) return error("it has ended");
  return Peer(id, std::move(process));
}

bool Peer::is_suspended() const {
  const auto stat = read_file(fmt::format("/proc/{}/stat", id_), 4096);
  const std::size_t name_end = stat ? stat->rfind(')') : std::string::npos;
  return name_end != std::string::npos && stat->compare(name_end, 3, ") T") == 0;
}

Status Peer::signal(int number) const {
  if (::syscall(SYS_pidfd_send_signal, process_.get(), number, nullptr, 0) == 0) return {};
  return system_error("cannot signal its process");
}

}  // namespace egret::control
