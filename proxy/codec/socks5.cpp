#include "proxy/codec/socks5.h"

#include "base/crypto.h"
#include "base/text.h"

namespace egret::proxy::socks5 {
namespace {

using namespace std::string_view_literals;

enum AddressType : char { ipv4 = 1, name = 3, ipv6 = 4 };
constexpr char connect_command = 1;

std::size_t number(char byte) { return static_cast<unsigned char>(byte); }

net::Task<Result<std::string>> read_exactly(net::Socket& socket, std::size_t size) {
  std::string bytes(size, 0);
  for (std::size_t filled = 0; filled < size;) {
    co_await socket.readable();
    EGRET_CO_ASSIGN(const net::Received received, socket.read(std::span(bytes).subspan(filled)));
    if (received.ended) co_return error("the SOCKS request is cut short");
    filled += received.size;
  }
  co_return bytes;
}

// Bytes that follow their count.
net::Task<Result<std::string>> read_counted(net::Socket& socket) {
  EGRET_CO_ASSIGN(const std::string size, co_await read_exactly(socket, 1));
  co_return co_await read_exactly(socket, number(size[0]));
}

net::Task<Status> check_login(net::Socket& socket, const LoginCheck& accept) {
  EGRET_CO_TRY(co_await net::write_all(socket, "\x05\x02"sv));
  EGRET_CO_TRY(co_await read_exactly(socket, 1));
  Login login;
  EGRET_CO_ASSIGN(login.user, co_await read_counted(socket));
  EGRET_CO_ASSIGN(login.password, co_await read_counted(socket));
  const bool accepted = accept(login);
  EGRET_CO_TRY(co_await net::write_all(socket, accepted ? "\x01\0"sv : "\x01\x01"sv));
  co_return accepted ? Status() : error("the SOCKS login is refused");
}

net::Task<Result<Host>> read_host(net::Socket& socket, char type) {
  if (type == name) {
    EGRET_CO_ASSIGN(const std::string text, co_await read_counted(socket));
    co_return Host::parse(text);
  }
  if (type != ipv4 && type != ipv6) co_return error("the SOCKS address is of an unknown type");
  EGRET_CO_ASSIGN(const std::string bytes, co_await read_exactly(socket, type == ipv4 ? 4 : 16));
  co_return Host(IpAddress::from_bytes({as_unsigned(bytes.data()), bytes.size()}));
}

net::Task<Result<Destination>> read_target(net::Socket& socket) {
  EGRET_CO_ASSIGN(const std::string start, co_await read_exactly(socket, 4));
  EGRET_CO_ASSIGN(Host host, co_await read_host(socket, start[3]));
  EGRET_CO_ASSIGN(const std::string port, co_await read_exactly(socket, 2));
  if (start[0] != version || start[1] != connect_command) co_return error("SOCKS can only connect");
  co_return Destination{Scheme::https, std::move(host),
                        static_cast<std::uint16_t>(number(port[0]) << 8 | number(port[1]))};
}

}  // namespace

// The address that it was bound to is of no use to a client, and is given as 0.0.0.0:0.
std::string reply(Answer answer) {
  return {version, static_cast<char>(answer), 0, ipv4, 0, 0, 0, 0, 0, 0};
}

net::Task<Status> greet(net::Socket& socket, const LoginCheck& accept) {
  EGRET_CO_TRY(co_await read_exactly(socket, 1));
  EGRET_CO_ASSIGN(const std::string methods, co_await read_counted(socket));
  const bool possible = contains(methods, "\0"sv) && accept(std::nullopt);
  if (!possible && contains(methods, "\x02"sv)) co_return co_await check_login(socket, accept);
  EGRET_CO_TRY(co_await net::write_all(socket, possible ? "\x05\0"sv : "\x05\xFF"sv));
  co_return possible ? Status() : error("the SOCKS client offers no authentication that will do");
}

net::Task<Result<Destination>> read_request(net::Socket& socket) {
  auto target = co_await read_target(socket);
  if (!target) {
    const std::string refusal = reply(Answer::unsupported);
    EGRET_CO_TRY(co_await net::write_all(socket, refusal));
  }
  co_return target;
}

}  // namespace egret::proxy::socks5
