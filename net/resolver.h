#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/result.h"
#include "net/task.h"

namespace egret::net {

// Resolves names with c-ares, through the host's /etc/hosts and name servers, and keeps each answer
// for its TTL. It asks for exactly the name given: no search domain is added.
class Resolver {
 public:
  static constexpr std::size_t max_open_lookups = 1024;

  Resolver();

  // Another, with the same sockets and answers but its own limit on open look-ups.
  Resolver sibling() const;

  // The addresses in the order to try them. The error's code is ETIMEDOUT if no server answered.
  Task<Result<std::vector<IpAddress>>> resolve(const std::string& name);

 private:
  class Channel;
  struct Lookup;

  struct Shared;

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<std::size_t> open_ =
      std::make_shared<std::size_t>();  // They outlast their askers.
};

}  // namespace egret::net
