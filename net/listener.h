#pragma once

#include "base/address.h"
#include "net/loop.h"
#include "net/socket.h"
#include "net/socket_address.h"

namespace egret::net {

// A socket that listens at `address`. It belongs to no loop yet.
Result<Fd> listening_socket(const Network& network, const Endpoint& address);

class Listener {
 public:
  explicit Listener(Fd fd) : fd_(std::move(fd)), watch_(fd_.get()) {}
  static Result<Listener> open(const Network& network, const Endpoint& address);

  // The next connection. While the process is out of descriptors or memory, this waits.
  Task<Socket> accept();

  // The same, for handing to another loop.
  Task<Fd> accept_descriptor();

  Endpoint address() const;

 private:
  Fd fd_;
  Watch watch_;
  unsigned accepted_ = 0;
};

}  // namespace egret::net
