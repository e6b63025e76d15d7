#pragma once

#include <cstdint>

#include "proxy/codec/exchange.h"
#include "proxy/pipeline/upload.h"

namespace egret::proxy {

// How far a response has come. It is kept up to date, so it is right after a cancellation too.
struct Delivery {
  bool begun = false;  // Whether there was an origin to send the request to.
  int status = 0;
  std::uint64_t bytes = 0;
  bool complete = false;
};

// Sends a request and passes its response to the client, both at once and as they come.
net::Task<Progress> relay(ClientExchange& client, OriginExchange& origin,
                          const http::RequestHead& head, const http::SecretFields& secrets,
                          Upload& upload, Delivery& delivery);

// Reads a body to its end, and keeps none of it.
net::Task<Progress> discard(Body& body);

}  // namespace egret::proxy
