#include "proxy/server/desk.h"

#include "proxy/codec/socks5.h"
#include "proxy/limits.h"
#include "tls-mitm/client_hello.h"

namespace egret::proxy {

Result<std::shared_ptr<Seat>, Denial> Desk::seat() {
  auto seat = share_.seat(Side::client);
  if (!seat) return over_share(seat.error());
  return std::move(*seat);
}

// Each way has its own task, since an idle connection keeps all of its task's frame.
net::Task<> Desk::carry(net::Socket& socket, Entry& entry, Opening opening) {
  const Destination& target = entry.target.value();
  entry.carriage = pipeline_.policy().carriage_to(target);
  if (entry.carriage == policy::Carriage::tcp) return tunnel(socket, entry, opening);
  // SOCKS clients do show a refusal, and are seldom after HTTP on an unusual port.
  if (opening == Opening::socks5 && !http_.expects(target)) return refuse_socks(socket, entry);
  if (opening == Opening::none && entry.carriage == policy::Carriage::http)
    return http_.serve(socket, entry);
  return accept(socket, entry, opening);
}

net::Task<> Desk::tunnel(net::Socket& socket, Entry& entry, Opening opening) {
  TunnelClient client(socket, opening, std::nullopt);
  co_await pipeline_.handle(client, entry);
}

net::Task<> Desk::refuse_socks(net::Socket& socket, const Entry& entry) {
  http_.note_closed_port(entry);
  co_await tell_client(socket, socks5::reply(socks5::Answer::not_allowed));
}

net::Task<> Desk::accept(net::Socket& socket, Entry& entry, Opening opening) {
  const bool told = co_await tell_client(socket, acceptance_of(opening));
  if (told && entry.carriage == policy::Carriage::passthrough) co_await pass_through(socket, entry);
  if (told && entry.carriage == policy::Carriage::http) co_await http_.serve(socket, entry);
}

net::Task<> Desk::carry_transparently(net::Socket& socket) {
  const Endpoint dialled = socket.local();
  Entry entry{socket.peer().text()};
  if (dialled.port == default_port(Scheme::http))
    co_return co_await http_.serve_by_host(socket, entry);

  const std::string start = co_await net::peek(socket, "\x16", limits::request_head_time);
  if (start.empty()) co_return;
  const auto name =
      co_await net::within(limits::client_handshake_time, tls::peek_server_name(socket));
  if (name && *name && **name) {
    entry.target = Destination{Scheme::https, ***name, dialled.port};
    co_return co_await carry(socket, entry, Opening::none);
  }
  const Host unknown(dialled.address);
  journal_.record_refused({entry.client, "tls", unknown, dialled.port},
                          bad_request("it does not begin with a TLS hello that names a host"));
  socket.abort();
}

net::Task<> Desk::pass_through(net::Socket& socket, Entry& entry) {
  const auto name =
      co_await net::within(limits::client_handshake_time, tls::peek_server_name(socket));
  std::optional<http::Malformed> flaw;
  if (name && *name) {
    entry.server_name = **name;
  } else {
    flaw = {name ? name->error().message : "its TLS hello took too long"};
  }
  TunnelClient client(socket, Opening::none, std::move(flaw));
  co_await pipeline_.handle(client, entry);
}

}  // namespace egret::proxy
