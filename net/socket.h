#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/address.h"
#include "base/fd.h"
#include "net/loop.h"
#include "net/stream.h"

namespace egret::net {

// A connected, non-blocking stream socket.
class Socket final : public Stream {
 public:
  explicit Socket(Fd fd) : fd_(std::move(fd)), watch_(fd_.get()) {}

  // The connection that a socket carries on a relay's behalf.
  struct Carried {
    Endpoint local;
    Endpoint peer;
    std::function<void()> reset;
  };
  Socket(Fd fd, Carried carried) : Socket(std::move(fd)) {
    carried_ = std::make_unique<Carried>(std::move(carried));
  }

  Socket(Socket&&) = default;

  Result<Received> read(std::span<char> into) override;
  Result<std::size_t> write(std::string_view bytes) override;
  Wait readable() override { return unread_.empty() ? watch_.readable() : Wait(); }
  Wait writable() override { return watch_.writable(); }
  Pulse pulse() override;
  void finish() override;
  void abort() override;

  // Keeps `token` alive for as long as the connection, wherever that is moved to.
  void keep(std::shared_ptr<void> token) { kept_ = std::move(token); }

  // Puts bytes back, for the reader of another protocol to find.
  void unread(std::string_view bytes) { unread_.insert(0, bytes); }

  // Whether read() could find anything, as far as is known without asking the kernel.
  bool may_read() const { return !unread_.empty() || watch_.may_read(); }

  const Fd& fd() const { return fd_; }
  Endpoint local() const;
  Endpoint peer() const;

 private:
  Fd fd_;
  Watch watch_;
  std::unique_ptr<Carried> carried_;
  std::shared_ptr<void> kept_;
  std::string unread_;
  unsigned full_reads_ = 0;
};

// The first bytes that `socket` will give, which are left to be read again: as many as it takes to
// tell whether they are `expected`. Fewer, or none, if it closes or `patience` runs out first.
Task<std::string> peek(Socket& socket, std::string_view expected, Duration patience);

}  // namespace egret::net
