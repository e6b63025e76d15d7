// A SOCKS5 server's side of the opening (RFC 1928), for CONNECT, with or without a user name and
// password (RFC 1929).
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/destination.h"
#include "net/socket.h"
#include "proxy/codec/login.h"

namespace egret::proxy::socks5 {

inline constexpr char version = 5;

enum class Answer : char {
  succeeded = 0,
  not_allowed = 2,
  unreachable = 4,
  unsupported = 7,
};

std::string reply(Answer answer);

// Whether a client may go on with this login, or with none.
using LoginCheck = std::function<bool(const std::optional<Login>&)>;

// Reads the greeting and any login. A client that `accept` refuses has been told so.
net::Task<Status> greet(net::Socket& socket, const LoginCheck& accept);

// Reads the request that follows, and leaves it for the caller to answer. A client that asks for
// something unsupported has been told so.
net::Task<Result<Destination>> read_request(net::Socket& socket);

}  // namespace egret::proxy::socks5
