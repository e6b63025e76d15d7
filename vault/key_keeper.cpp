#include "vault/key_keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/unix_socket.h"

namespace egret::vault {
namespace {

// A caller sends one byte. The keeper answers and hangs up.
constexpr char asks_for_key = 'k';
constexpr char asks_to_lock = 'l';
constexpr int keeper_patience_ms = 2000;
constexpr int look_interval_ms = 10'000;
constexpr std::size_t longest_answer = 64;

Path keeper_socket(const Path& state_folder) { return state_folder / "unlocked.sock"; }

bool has_input(const Fd& socket) {
  pollfd wanted{socket.get(), POLLIN, 0};
  return ::poll(&wanted, 1, keeper_patience_ms) == 1;
}

bool is_own_user(const Fd& peer) {
  ucred who{};
  socklen_t size = sizeof who;
  return ::getsockopt(peer.get(), SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 &&
         who.uid == ::geteuid();
}

Result<Secret> ask_keeper(const Path& state_folder, char request) {
  EGRET_ASSIGN(const Fd keeper, connect_to(keeper_socket(state_folder)));
  auto answer = Secret::zeroed(longest_answer);
  const bool answered = ::send(keeper.get(), &request, 1, MSG_NOSIGNAL) == 1 && has_input(keeper);
  const ssize_t size =
      answered ? ::recv(keeper.get(), answer.writable().data(), answer.size(), 0) : -1;
  if (size < 0) return error("the process that keeps the vault unlocked does not answer");
  answer.truncate(static_cast<std::size_t>(size));
  return answer;
}

ino_t inode_of(const Path& path) {
  struct stat info {};
  return ::lstat(path.c_str(), &info) == 0 ? info.st_ino : 0;
}

// Ends at the time, when it is told to, or when nobody can reach it any more. The caller that told
// it is returned, and learns from the hang-up that the key is gone.
Fd keep_key(const Fd& listener, const Fd& timer, const Path& socket, const Secret& key) {
  const ino_t own = inode_of(socket);
  std::array<pollfd, 2> events{{{timer.get(), POLLIN, 0}, {listener.get(), POLLIN, 0}}};
  while (::poll(events.data(), events.size(), look_interval_ms) >= 0 && events[0].revents == 0 &&
         inode_of(socket) == own) {
    Fd caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    char request = 0;
    if (!caller || !is_own_user(caller) || !has_input(caller)) continue;
    if (::recv(caller.get(), &request, 1, 0) != 1) continue;
    if (request == asks_to_lock) return caller;
    if (request == asks_for_key)
      ::send(caller.get(), key.reveal().data(), key.size(), MSG_NOSIGNAL);
  }
  return {};
}

// It must hold nothing open that its caller waits on, and no folder.
void become_keeper(Fd& listener, Fd& timer) {
  constexpr int first_own = 3;
  ::setsid();
  ::prctl(PR_SET_NAME, "egret-unlocked");
  if (::chdir("/") != 0) ::_exit(EXIT_FAILURE);
  const int high = std::max({listener.get(), timer.get(), first_own + 1}) + 1;
  const int nothing = ::open("/dev/null", O_RDWR);
  const std::array sources{::fcntl(listener.release(), F_DUPFD, high),
                           ::fcntl(timer.release(), F_DUPFD, high)};
  for (int standard = 0; standard < first_own; ++standard) ::dup2(nothing, standard);
  listener.reset(::dup2(sources[0], first_own));
  timer.reset(::dup2(sources[1], first_own + 1));
  ::closefrom(first_own + 2);
}

}  // namespace

Status start_key_keeper(const Path& state_folder, const Secret& key, std::chrono::seconds time) {
  const Path socket = keeper_socket(state_folder);
  EGRET_TRY(stop_key_keeper(state_folder));
  EGRET_ASSIGN(Fd listener, listen_at(socket));
  // This clock also runs while the machine sleeps.
  Fd timer(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC));
  const itimerspec end{.it_value = {.tv_sec = time.count()}};
  if (!timer || ::timerfd_settime(timer.get(), 0, &end, nullptr) != 0) {
    return system_error("cannot set a time to lock the vault");
  }
  const pid_t keeper = ::fork();
  if (keeper < 0) return system_error("cannot start a process to keep the vault unlocked");
  if (keeper > 0) return {};

  become_keeper(listener, timer);
  // Locks do not pass to a child.
  const std::span<char> bytes(const_cast<char*>(key.reveal().data()), key.size());
  ::mlock(bytes.data(), bytes.size());
  keep_key(listener, timer, socket, key).release();  // The exit closes it.
  wipe(bytes);
  ::_exit(EXIT_SUCCESS);
}

Result<bool> stop_key_keeper(const Path& state_folder) {
  const auto answer = ask_keeper(state_folder, asks_to_lock);
  const int cause = answer ? 0 : answer.error().code;
  if (!answer && cause != ENOENT && cause != ECONNREFUSED) return answer.error();
  ::unlink(keeper_socket(state_folder).c_str());
  return answer.ok();
}

std::optional<Secret> key_from_keeper(const Path& state_folder) {
  auto answer = ask_keeper(state_folder, asks_for_key);
  if (!answer || answer->empty()) return std::nullopt;
  return std::move(*answer);
}

}  // namespace egret::vault
