#pragma once

#include <functional>

#include "base/destination.h"
#include "net/stream.h"
#include "proxy/codec/exchange.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

using ExchangeHandler = std::function<net::Task<>(ClientExchange&)>;

// Serves a client's HTTP/2 connection until it ends, with a task of `handle` for each stream.
// When `closing` is set, the client is told to open no more.
net::Task<> serve_http2(net::Stream& stream, Scheme scheme, ExchangeHandler handle,
                        net::Latch& closing, Budget& budget);

}  // namespace egret::proxy
