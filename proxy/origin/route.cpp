#include "proxy/origin/route.h"

#include <algorithm>

namespace egret::proxy {

namespace {

net::Task<Result<std::vector<IpAddress>, Route::Lack>> addresses_of(const Host& host,
                                                                    net::Resolver& resolver) {
  if (host.address()) co_return std::vector{*host.address()};
  auto found = co_await resolver.resolve(host.text());
  if (found) co_return std::move(*found);
  const bool timed_out = found.error().code == ETIMEDOUT;
  co_return Route::Lack(Failure{Side::origin, found.error().message,
                                timed_out ? Failure::Kind::timed_out : Failure::Kind::broken});
}

}  // namespace

net::Task<Result<Route, Route::Lack>> Route::find(net::Resolver& resolver,
                                                  const policy::Upstream& upstream,
                                                  const Destination& destination) {
  if (const auto mapped = upstream.mapped(destination)) co_return Route({*mapped});
  auto proxy = upstream.proxies.for_destination(destination);
  const Host& dialled = proxy ? proxy->place.host : destination.host;
  EGRET_CO_ASSIGN(const auto found, co_await addresses_of(dialled, resolver));
  if (!proxy) co_return vet(found, upstream, destination);

  // A special address that was typed has been refused by the policy's decision.
  Route route{std::vector<Endpoint>()};
  for (const IpAddress& address : found) route.addresses_.push_back({address, proxy->place.port});
  route.proxy_ = std::move(proxy);
  co_return std::move(route);
}

Result<Route, Route::Lack> Route::vet(std::span<const IpAddress> found,
                                      const policy::Upstream& upstream,
                                      const Destination& destination) {
  std::vector<Endpoint> permitted;
  for (const IpAddress& address : found) {
    if (upstream.permits(address, destination)) permitted.push_back({address, destination.port});
  }
  if (!permitted.empty()) return Route(std::move(permitted));
  // The address itself is left out: the agent has no need to learn the operator's network.
  return Lack(private_address(fmt::format("the address of {}", destination.host.text())));
}

// A name that has merely been sent elsewhere keeps its open requests.
bool Route::is_permitted_by(const policy::Upstream& upstream,
                            const Destination& destination) const {
  const auto is_permitted = [&](const Endpoint& endpoint) {
    return upstream.permits(endpoint.address, destination);
  };
  return proxy_ || upstream.mapped(destination) || std::ranges::all_of(addresses_, is_permitted);
}

}  // namespace egret::proxy
