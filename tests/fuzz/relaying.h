// Takes messages from any codec and writes them on as HTTP/1, as the gateway does.
#pragma once

#include <deque>

#include "proxy/codec/exchange.h"
#include "tests/fuzz/http_model.h"

namespace egret::fuzz {

struct Relayed {
  Message read;  // What the codec gave, and so what policy would judge.
  std::string written;
  bool whole = false;
};

// Neither relays a message with a flaw, or one that opens a tunnel.
net::Task<> relay_request(proxy::ClientExchange& client, Relayed& relayed);
net::Task<> relay_response(proxy::OriginExchange& origin, std::string method, Relayed& relayed);

// Requires that what was written is what was read, and never more than one message. `method` is
// empty for a request.
void check_written(const Relayed& relayed, std::string_view method = {});

}  // namespace egret::fuzz
