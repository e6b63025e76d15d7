#pragma once

#include "proxy/codec/login.h"
#include "proxy/server/desk.h"
#include "proxy/server/name_table.h"
#include "proxy/server/own_loopback.h"

namespace egret::proxy {

// Says whose a client is, from its address and its login. The desk must outlive the connection.
using Admission =
    std::function<Result<Desk*, Denial>(std::string_view client, const std::optional<Login>&)>;

// Serves clients that know that they speak to a proxy, in HTTP or SOCKS5: finds out whose each is
// and where it wants to go, and takes it to that agent's desk.
class Reception {
 public:
  // What a sandbox's network has, and the host's has not.
  struct Sandbox {
    const NameTable& names;
    const OwnLoopback& own_loopback;
  };

  // `strangers` holds what a client sends until it is known.
  Reception(Admission admit, Budget& strangers, const net::Latch& closing,
            std::optional<Sandbox> sandbox = {})
      : admit_(std::move(admit)),
        strangers_(strangers),
        closing_(closing),
        sandbox_(std::move(sandbox)) {}

  net::Task<> serve(net::Socket socket);

 private:
  // Each gives null, or sets the entry's target.
  net::Task<Desk*> read_socks_opening(net::Socket& socket, Entry& entry);
  net::Task<Desk*> serve_until_connect(net::Socket& socket, Entry& entry);

  Admission admit_;
  Budget& strangers_;
  const net::Latch& closing_;
  std::optional<Sandbox> sandbox_;
};

}  // namespace egret::proxy
