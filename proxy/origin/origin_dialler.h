#pragma once

#include <memory>

#include "net/socket_address.h"
#include "proxy/codec/failure.h"
#include "proxy/pipeline/cleared_request.h"
#include "proxy/share/share.h"
#include "tls-mitm/connector.h"

namespace egret::proxy {

// The versions of HTTP in which a request may go out.
enum class Versions { any, http1, http2 };

// Makes every connection that leaves the gateway: TCP, then a corporate proxy's tunnel, then TLS.
class OriginDialler {
 public:
  struct Connection {
    std::unique_ptr<net::Stream> stream;
    Endpoint address;
    bool http2 = false;
    bool forwarded = false;  // It ends at the corporate proxy, not at the origin.
  };

  explicit OriginDialler(std::shared_ptr<const tls::ExtraRoots> roots)
      : connector_(std::move(roots)) {}

  // The connection keeps `seat`. Each further address that is tried needs another, out of `share`.
  net::Task<Result<Connection, Failure>> dial(const ClearedRequest& cleared, Versions versions,
                                              Share& share, std::shared_ptr<Seat> seat);

  // For the gateway's own requests, in HTTP/1.1, to a place that the operator named.
  net::Task<Result<Connection>> dial_own(const Destination& destination, const Route& route);

  // Plain HTTP/1 is handed to a corporate proxy request by request, since most allow no tunnel to
  // port 80.
  static bool is_forwarded(const ClearedRequest& cleared);

 private:
  struct Call {
    const Destination& destination;
    const Route& route;
    Versions versions;
    bool forwarded = false;
    bool uninspected = false;
    Share* share = nullptr;
    std::shared_ptr<Seat> seat;
  };

  net::Task<Result<Connection>> connect(Call call);

  tls::Connector connector_;
};

}  // namespace egret::proxy
