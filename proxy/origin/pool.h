#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "net/task_group.h"
#include "proxy/codec/exchange.h"
#include "proxy/origin/origin_dialler.h"

namespace egret::proxy {

// Connections to origins. One is reused only for the destination that it was verified for, and
// only while its address is among the request's vetted ones.
class Pool {
 public:
  // What an earlier try has taught.
  struct Wish {
    bool fresh = false;
    bool http1 = false;
  };
  using Exchange = std::unique_ptr<OriginExchange>;

  Pool(std::shared_ptr<const tls::ExtraRoots> roots, Share& share);
  ~Pool();

  // The exchange must not outlive the pool or `cleared`.
  net::Task<Result<Exchange, Failure>> begin(const ClearedRequest& cleared, Wish wish);

 private:
  struct Site;
  struct DestinationHash {
    std::size_t operator()(const Destination& destination) const {
      return std::hash<std::string>{}(destination.host.text()) + destination.port;
    }
  };

  std::shared_ptr<Site> site_of(const Destination& destination);
  Exchange reuse(const std::shared_ptr<Site>& site, const ClearedRequest& cleared,
                 Versions versions);
  net::Task<Result<Exchange, Failure>> connect(std::shared_ptr<Site> site,
                                               const ClearedRequest& cleared, Versions versions);
  Exchange begin_http1(const std::shared_ptr<Site>& site, const ClearedRequest& cleared,
                       OriginDialler::Connection connection, bool reused);
  Result<std::shared_ptr<Seat>, Failure> find_seat();
  net::Task<> close_idle_connections();

  Share& share_;
  OriginDialler dialler_;
  std::unordered_map<Destination, std::shared_ptr<Site>, DestinationHash> sites_;
  std::size_t idle_count_ = 0;
  net::TaskGroup sweeper_;
};

}  // namespace egret::proxy
