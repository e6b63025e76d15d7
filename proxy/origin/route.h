#pragma once

#include <span>
#include <variant>
#include <vector>

#include "net/resolver.h"
#include "policy/upstream.h"
#include "proxy/codec/failure.h"
#include "proxy/pipeline/denial.h"

namespace egret::proxy {

// The addresses at which a destination may be dialled. There is at least one, and each has been
// vetted, or was chosen by the operator: no other way exists to make a Route.
class Route {
 public:
  using Lack = std::variant<Denial, Failure>;

  // Call it only for a destination that is allowed, since a DNS query carries data too.
  static net::Task<Result<Route, Lack>> find(net::Resolver& resolver,
                                             const policy::Upstream& upstream,
                                             const Destination& destination);

  // The pure half of find(): keeps those of `found` that may be dialled.
  static Result<Route, Lack> vet(std::span<const IpAddress> found, const policy::Upstream& upstream,
                                 const Destination& destination);

  // Whether another policy, too, lets the gateway be connected there.
  bool is_permitted_by(const policy::Upstream& upstream, const Destination& destination) const;

  std::span<const Endpoint> addresses() const { return addresses_; }

  // If there is one, the addresses are its own, and it is given the destination's name unresolved.
  const policy::Proxy* proxy() const { return proxy_.get(); }

 private:
  explicit Route(std::vector<Endpoint> addresses) : addresses_(std::move(addresses)) {}

  std::vector<Endpoint> addresses_;
  std::shared_ptr<const policy::Proxy> proxy_;
};

}  // namespace egret::proxy
