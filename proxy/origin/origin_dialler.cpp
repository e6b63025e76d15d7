#include "proxy/origin/origin_dialler.h"

#include "http/http1_writer.h"
#include "net/dialler.h"
#include "proxy/codec/http1_wire.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

// Addresses that do not answer are tried side by side, and each takes a descriptor.
net::Task<Result<net::Socket>> dial_within(Share* share, std::span<const Endpoint> addresses) {
  std::vector<std::shared_ptr<Seat>> further;
  bool first = true;
  const net::Network network = [&](int domain, int type, int protocol) -> Result<Fd> {
    if (share != nullptr && !std::exchange(first, false)) {
      auto seat = share->seat(Side::origin);
      if (!seat) return Error{seat.error().message};
      further.push_back(std::move(*seat));
    }
    return net::host_network(domain, type, protocol);
  };
  co_return co_await net::dial(network, addresses);
}

// The proxy's own words are left out of the error, which the agent will read.
net::Task<Status> open_proxy_tunnel(net::Socket& socket, const policy::Proxy& proxy,
                                    const Destination& destination) {
  http::RequestHead request{"CONNECT",
                            fmt::format("{}:{}", destination.host.in_url(), destination.port)};
  request.headers.add("Host", request.target);
  const Secret text =
      http::write_request(request, {}, {.proxy_authorization = &proxy.authorization});
  EGRET_CO_TRY(co_await net::write_all(socket, text.reveal()));

  Http1Wire wire(socket, Side::origin);
  const auto answer = co_await wire.read_head(std::nullopt, std::nullopt);
  http::ResponseHead head;
  const auto read = answer ? http::parse_response(*answer, request, head) : answer.error().flaw;
  if (!read) co_return error("the upstream proxy gave no proper answer: {}", read.error().message);
  if (head.status / 100 != 2) {
    co_return error("the upstream proxy answered {}{}", head.status,
                    head.status == 407 ? ": it wants another login" : " to CONNECT");
  }
  socket.unread(wire.unread().text());
  co_return {};
}

}  // namespace

bool OriginDialler::is_forwarded(const ClearedRequest& cleared) {
  const Request& request = cleared.request();
  return cleared.route().proxy() != nullptr && request.destination.scheme == Scheme::http &&
         !request.cleartext_http2 && !request.head.body.is_tunnel();
}

net::Task<Result<OriginDialler::Connection, Failure>> OriginDialler::dial(
    const ClearedRequest& cleared, Versions versions, Share& share, std::shared_ptr<Seat> seat) {
  const Request& request = cleared.request();
  const Call call{request.destination,
                  cleared.route(),
                  versions,
                  is_forwarded(cleared),
                  request.carriage != policy::Carriage::http,
                  &share,
                  std::move(seat)};
  auto made = co_await net::within(limits::connect_time, connect(call));
  if (made && *made) co_return std::move(**made);
  if (made) co_return Failure{Side::origin, made->error().message};
  co_return Failure{
      Side::origin,
      fmt::format("{}{} did not answer within {} seconds", request.destination.authority(),
                  cleared.route().proxy() != nullptr ? " or the upstream proxy" : "",
                  limits::connect_time.count()),
      Failure::Kind::timed_out};
}

net::Task<Result<OriginDialler::Connection>> OriginDialler::dial_own(const Destination& destination,
                                                                     const Route& route) {
  return connect({destination, route, Versions::http1});
}

net::Task<Result<OriginDialler::Connection>> OriginDialler::connect(Call call) {
  const policy::Proxy* proxy = call.route.proxy();
  auto socket = co_await dial_within(call.share, call.route.addresses());
  if (!socket)
    co_return error("{}{}", proxy != nullptr ? "upstream proxy: " : "", socket.error().message);
  socket->keep(std::move(call.seat));
  const Endpoint address = socket->peer();
  if (proxy != nullptr && !call.forwarded) {
    EGRET_CO_TRY(co_await open_proxy_tunnel(*socket, *proxy, call.destination));
  }
  if (call.destination.scheme == Scheme::http || call.uninspected) {
    co_return Connection{std::make_unique<net::Socket>(std::move(*socket)), address,
                         call.versions == Versions::http2, call.forwarded};
  }
  const auto offer = call.versions == Versions::http1 ? tls::Offer::http1 : tls::Offer::both;
  EGRET_CO_ASSIGN(auto stream,
                  co_await connector_.connect(std::move(*socket), call.destination.host, offer));
  const bool http2 = stream->protocol() == tls::http2_protocol;
  co_return Connection{std::move(stream), address, http2};
}

}  // namespace egret::proxy
