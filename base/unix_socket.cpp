#include "base/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/text.h"

namespace egret {
namespace {

// Binds or connects. An address holds only 107 bytes, so the folder is named by a descriptor.
template <auto Attach>
Result<Fd> socket_at(const Path& path) {
  EGRET_ASSIGN(const Fd folder, open_file(path.parent_path(), O_PATH | O_DIRECTORY));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = path.native().size() < sizeof address.sun_path
                               ? path.native()
                               : (own_link_to(folder) / path.filename()).native();
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || Attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return system_error("cannot use the socket {}", printable(path.native()));
  }
  return socket;
}

}  // namespace

Result<Fd> listen_at(const Path& socket) {
  EGRET_ASSIGN(Fd listener, socket_at<::bind>(socket));
  if (::listen(listener.get(), SOMAXCONN) != 0) {
    return system_error("cannot listen at {}", printable(socket.native()));
  }
  return listener;
}

Result<Fd> connect_to(const Path& socket) { return socket_at<::connect>(socket); }

}  // namespace egret
