#include "proxy/origin/pool.h"

#include <algorithm>

#include "proxy/codec/http1_origin.h"
#include "proxy/codec/http2_origin.h"
#include "proxy/codec/tunnel.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

Versions versions_for(const Request& request, Pool::Wish wish) {
  if (request.head.is_websocket() || wish.http1) return Versions::http1;
  if (request.destination.scheme == Scheme::https) return Versions::any;
  // Without TLS nothing is negotiated, so the origin is spoken to as the client spoke.
  return request.cleartext_http2 ? Versions::http2 : Versions::http1;
}

bool is_vetted(const Endpoint& address, const Route& route) {
  const auto vetted = route.addresses();
  return std::find(vetted.begin(), vetted.end(), address) != vetted.end();
}

}  // namespace

// The connections to one destination.
struct Pool::Site {
  struct Idle {
    OriginDialler::Connection connection;
    net::Time since;
  };
  struct Shared {
    std::shared_ptr<Http2Origin> origin;
    Endpoint address;
  };

  std::vector<Idle> idle;
  std::vector<Shared> shared;

  // A burst of requests waits for one connection, in case it can carry them all.
  bool may_multiplex = true;
  bool dialling = false;
  net::Signal dialled;

  static void end_dialling(Site* site) {
    site->dialling = false;
    site->dialled.notify();
  }
};

Pool::Pool(std::shared_ptr<const tls::ExtraRoots> roots, Share& share)
    : share_(share), dialler_(std::move(roots)) {}
Pool::~Pool() = default;

net::Task<Result<Pool::Exchange, Failure>> Pool::begin(const ClearedRequest& cleared, Wish wish) {
  const Request& request = cleared.request();
  if (request.carriage != policy::Carriage::http) {
    EGRET_CO_ASSIGN(auto seat, find_seat());
    EGRET_CO_ASSIGN(auto connection,
                    co_await dialler_.dial(cleared, Versions::any, share_, std::move(seat)));
    co_return std::make_unique<TunnelOrigin>(std::move(connection.stream));
  }
  const Versions versions = versions_for(request, wish);
  const std::shared_ptr<Site> site = site_of(request.destination);
  while (!wish.fresh) {
    if (Exchange exchange = reuse(site, cleared, versions)) co_return std::move(exchange);
    if (versions == Versions::http1) break;
    if (const auto newest = site->shared.empty() ? nullptr : site->shared.back().origin;
        newest && newest->is_settling()) {
      const bool settled = co_await newest->settles().or_for(limits::connect_time);
      if (!settled) break;
    } else if (site->dialling && site->may_multiplex) {
      co_await site->dialled.wait();
    } else {
      break;
    }
  }
  co_return co_await connect(site, cleared, versions);
}

std::shared_ptr<Pool::Site> Pool::site_of(const Destination& destination) {
  std::shared_ptr<Site>& site = sites_[destination];
  if (!site) site = std::make_shared<Site>();
  if (sweeper_.size() == 0) sweeper_.spawn(close_idle_connections());
  return site;
}

Pool::Exchange Pool::reuse(const std::shared_ptr<Site>& site, const ClearedRequest& cleared,
                           Versions versions) {
  for (const Site::Shared& shared : site->shared) {
    if (versions == Versions::http1) break;
    if (shared.origin->has_room() && is_vetted(shared.address, cleared.route())) {
      return shared.origin->begin();
    }
  }
  // A WebSocket keeps its connection, and through a proxy needs one of another kind.
  if (versions == Versions::http2 || cleared.request().head.is_websocket()) return nullptr;
  // A site that has HTTP/2 has idle connections only for requests that it refused there.
  if (versions == Versions::any && !site->shared.empty()) return nullptr;

  // The one that was used last is the least likely to have been closed.
  while (!site->idle.empty()) {
    OriginDialler::Connection connection = std::move(site->idle.back().connection);
    site->idle.pop_back();
    --idle_count_;
    if (connection.stream->pulse() == net::Pulse::quiet &&
        connection.forwarded == OriginDialler::is_forwarded(cleared) &&
        is_vetted(connection.address, cleared.route())) {
      return begin_http1(site, cleared, std::move(connection), true);
    }
  }
  return nullptr;
}

net::Task<Result<Pool::Exchange, Failure>> Pool::connect(std::shared_ptr<Site> site,
                                                         const ClearedRequest& cleared,
                                                         Versions versions) {
  EGRET_CO_ASSIGN(auto seat, find_seat());
  const bool leads = versions != Versions::http1 && !std::exchange(site->dialling, true);
  const Handle<Site, Site::end_dialling> lead(leads ? site.get() : nullptr);
  auto connection = co_await dialler_.dial(cleared, versions, share_, std::move(seat));
  if (leads) site->may_multiplex = connection && connection->http2;
  if (!connection) co_return connection.error();
  if (!connection->http2) co_return begin_http1(site, cleared, std::move(*connection), false);

  const Scheme scheme = cleared.request().destination.scheme;
  auto origin =
      std::make_shared<Http2Origin>(std::move(connection->stream), scheme, share_.memory());
  site->shared.push_back({origin, connection->address});
  co_return origin->begin();
}

Pool::Exchange Pool::begin_http1(const std::shared_ptr<Site>& site, const ClearedRequest& cleared,
                                 OriginDialler::Connection connection, bool reused) {
  auto recycle = [this, site, address = connection.address,
                  forwarded = connection.forwarded](std::unique_ptr<net::Stream> stream) {
    if (idle_count_ == limits::idle_origin_connections || stream->pulse() != net::Pulse::quiet)
      return;
    site->idle.push_back({{std::move(stream), address, false, forwarded}, net::Clock::now()});
    ++idle_count_;
  };
  auto exchange =
      std::make_unique<Http1Origin>(std::move(connection.stream), reused, std::move(recycle));
  exchange->charge_to(share_.memory());
  if (connection.forwarded) {
    exchange->address_proxy(cleared.request().destination.url(),
                            cleared.route().proxy()->authorization);
  }
  return exchange;
}

// Connections that nothing uses make room.
Result<std::shared_ptr<Seat>, Failure> Pool::find_seat() {
  if (auto seat = share_.seat(Side::origin)) return seat;
  for (const auto& entry : sites_) {
    entry.second->idle.clear();
    std::erase_if(entry.second->shared,
                  [](const Site::Shared& shared) { return shared.origin.use_count() == 1; });
  }
  idle_count_ = 0;
  return share_.seat(Side::origin);
}

net::Task<> Pool::close_idle_connections() {
  while (!sites_.empty()) {
    co_await net::sleep_for(std::chrono::seconds(1));
    const net::Time oldest = net::Clock::now() - limits::origin_idle_time;
    for (const auto& entry : sites_) {
      idle_count_ -= std::erase_if(entry.second->idle, [oldest](const Site::Idle& idle) {
        return idle.since < oldest || idle.connection.stream->pulse() != net::Pulse::quiet;
      });
      std::erase_if(entry.second->shared,
                    [](const Site::Shared& shared) { return !shared.origin->is_open(); });
    }
    std::erase_if(sites_, [](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->idle.empty() &&
             entry.second->shared.empty();
    });
  }
}

}  // namespace egret::proxy
