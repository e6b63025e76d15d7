#include "proxy/server/reception.h"

#include "proxy/codec/http1_client.h"
#include "proxy/codec/socks5.h"
#include "proxy/codec/splice.h"
#include "proxy/limits.h"
#include "proxy/pipeline/replies.h"

namespace egret::proxy {
namespace {

// Any other CONNECT is left for the pipeline to refuse.
std::optional<Destination> connect_target(ClientExchange& client) {
  const http::RequestHead& head = client.head();
  if (client.flaw() || head.method != "CONNECT" || !head.body.is_empty()) return std::nullopt;
  const auto target = Destination::parse(Scheme::https, head.target);
  return target ? std::optional(*target) : std::nullopt;
}

// Some clients give their login only when they are asked, and then on the same connection. A
// stranger gets less time than a known client would.
net::Task<bool> ask_for_login(Http1Client& client, const Denial& denial) {
  co_await send_reply(client, login_reply(client.head(), denial));
  co_return co_await client.next_request();
}

}  // namespace

net::Task<> Reception::serve(net::Socket socket) {
  constexpr std::string_view socks_start{&socks5::version, 1};
  Entry entry{socket.peer().text()};
  const std::string start = co_await net::peek(socket, socks_start, limits::request_head_time);
  if (start.empty()) co_return;
  const Opening opening = start == socks_start ? Opening::socks5 : Opening::connect;
  Desk* desk = nullptr;
  if (opening == Opening::socks5) desk = co_await read_socks_opening(socket, entry);
  if (opening == Opening::connect) desk = co_await serve_until_connect(socket, entry);
  if (desk == nullptr) co_return;

  if (sandbox_) {
    // Some clients resolve the name first, and ask the proxy for the address.
    Host& host = entry.target.value().host;
    if (const auto address = host.address()) host = sandbox_->names.host_at(*address);

    auto own_server = co_await sandbox_->own_loopback.dial(*entry.target);
    if (own_server) {
      Claim buffers(desk->memory());
      if (!buffers.resize(2 * net::ReadBuffer::block_size, Need::work_begun))
        co_return socket.abort();
      const bool told = co_await tell_client(socket, acceptance_of(opening));
      if (told) co_await splice(socket, *own_server);
      co_return;
    }
  }
  co_await desk->carry(socket, entry, opening);
}

net::Task<Desk*> Reception::read_socks_opening(net::Socket& socket, Entry& entry) {
  Desk* desk = nullptr;
  const socks5::LoginCheck accept = [&](const std::optional<Login>& login) {
    if (const auto admitted = admit_(entry.client, login)) desk = *admitted;
    return desk != nullptr;
  };
  const auto greeted =
      co_await net::within(limits::request_head_time, socks5::greet(socket, accept));
  if (!greeted || !*greeted) co_return nullptr;

  auto target = co_await net::within(limits::request_head_time, socks5::read_request(socket));
  if (target && *target) {
    entry.target = std::move(**target);
    co_return desk;
  }
  const Host unknown;
  desk->journal().record_refused(
      {entry.client, "socks5", unknown, 0},
      bad_request(target ? target->error().message : "it took too long"));
  co_return nullptr;
}

net::Task<Desk*> Reception::serve_until_connect(net::Socket& socket, Entry& entry) {
  Http1Client client(socket, closing_);
  client.charge_to(strangers_);
  int refusals = 0;
  bool has_request = co_await client.next_request();
  while (has_request) {
    const auto desk = admit_(entry.client, client.login());
    if (!client.charge_to(desk ? (*desk)->memory() : strangers_)) break;
    if (!desk) {
      const auto again =
          co_await net::within(limits::request_head_time, ask_for_login(client, desk.error()));
      has_request = again.value_or(false) && ++refusals < limits::login_tries;
      continue;
    }
    refusals = 0;
    entry.target = connect_target(client);
    if (entry.target) {
      socket.unread(client.unread());
      co_return *desk;
    }
    bool served = false;
    if (sandbox_) served = co_await sandbox_->own_loopback.try_to_serve(client);
    if (!served) co_await (*desk)->pipeline().handle(client, entry);
    has_request = co_await client.next_request();
  }
  co_await client.close();
  co_return nullptr;
}

}  // namespace egret::proxy
