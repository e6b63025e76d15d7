#include "net/socket.h"

#include <sys/socket.h>

#include "net/socket_address.h"

namespace egret::net {
namespace {

// A stream that always has more would otherwise never let another have its turn.
constexpr unsigned max_reads_in_a_row = 16;

}  // namespace

Result<Received> Socket::read(std::span<char> into) {
  if (!unread_.empty()) {
    const std::size_t size = unread_.copy(into.data(), into.size());
    unread_ = unread_.substr(size);
    unread_.shrink_to_fit();
    return Received{size};
  }
  if (!watch_.may_read()) return Received{};

  const ssize_t count = ::recv(fd_.get(), into.data(), into.size(), 0);
  if (count == 0) return Received{.ended = true};
  if (count < 0 && errno != EAGAIN) return system_error("the connection broke");
  const std::size_t size = count < 0 ? 0 : static_cast<std::size_t>(count);
  if (size < into.size()) {
    full_reads_ = 0;
    watch_.drained();
  } else if (++full_reads_ % max_reads_in_a_row == 0) {
    watch_.pause();
  }
  return Received{size};
}

Result<std::size_t> Socket::write(std::string_view bytes) {
  const ssize_t count = ::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) return system_error("the connection broke");
  return count < 0 ? 0 : static_cast<std::size_t>(count);
}

Pulse Socket::pulse() {
  if (!unread_.empty()) return Pulse::has_data;
  if (watch_.may_read()) {
    char byte = 0;
    const ssize_t count = ::recv(fd_.get(), &byte, 1, MSG_PEEK);
    if (count > 0) return Pulse::has_data;
    if (count == 0 || errno != EAGAIN) return Pulse::closed;
    watch_.drained();
  }
  return Pulse::quiet;
}

void Socket::finish() { ::shutdown(fd_.get(), SHUT_WR); }

void Socket::abort() {
  if (carried_) return carried_->reset();
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

Task<std::string> peek(Socket& socket, std::string_view expected, Duration patience) {
  const Time deadline = Clock::now() + patience;
  std::string seen;
  while (seen.size() < expected.size() && expected.starts_with(seen)) {
    const bool in_time = co_await socket.readable().or_until(deadline);
    std::string more(expected.size() - seen.size(), 0);
    const auto received = socket.read(more);
    if (received) seen.append(more, 0, received->size);
    if (!in_time || !received || received->ended) break;
  }
  socket.unread(seen);
  co_return seen;
}

Endpoint Socket::local() const { return carried_ ? carried_->local : local_endpoint(fd_); }

Endpoint Socket::peer() const { return carried_ ? carried_->peer : peer_endpoint(fd_); }

}  // namespace egret::net
