#include "control/peer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/text.h"

namespace egret::control {
namespace {

std::string own_pid_namespace() {
  struct stat info {};
  return ::stat("/proc/self/ns/pid", &info) == 0 ? std::to_string(info.st_ino) : "";
}

// Nothing if the kernel cannot tell.
std::optional<bool> is_locked(const Fd& file) {
  struct flock whole {
    .l_type = F_RDLCK
  };
  if (::fcntl(file.get(), F_OFD_GETLK, &whole) != 0) return std::nullopt;
  return whole.l_type != F_UNLCK;
}

}  // namespace

Result<Fd> hold_life_lock(const Path& file) {
  EGRET_ASSIGN(Fd held, open_file(file, O_WRONLY | O_CREAT | O_EXCL));
  const std::string name = printable(file.native());
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (::fcntl(held.get(), F_OFD_SETLK, &whole) != 0) return system_error("cannot lock {}", name);
  EGRET_TRY(write_all(held.get(), fmt::format("{} {}", ::getpid(), own_pid_namespace()), name));
  return held;
}

bool is_life_lock_held(const Path& file) {
  const auto opened = open_file(file, O_RDONLY);
  if (!opened) return opened.error().code != ENOENT;
  return is_locked(*opened).value_or(true);
}

// If it holds the lock afterwards, it has had the id all along.
Result<Peer> Peer::holding(const Path& file) {
  EGRET_ASSIGN(const std::string text, read_file(file, 64));
  const auto words = split(text, ' ');
  const auto id = parse_number<pid_t>(words.front());
  if (!id || words.back().empty() || words.back() != own_pid_namespace())
    return error("its process cannot be seen from here");
  EGRET_ASSIGN(const Fd lock, open_file(file, O_RDONLY));
  Fd process(static_cast<int>(::syscall(SYS_pidfd_open, *id, 0)));
  if (!process || is_locked(lock) != true) return error("it has ended");
  return Peer(*id, std::move(process));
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
