#pragma once

#include <functional>
#include <optional>
#include <string>

#include "net/socket.h"
#include "proxy/pipeline/journal.h"
#include "proxy/server/name_table.h"

namespace egret::proxy {

// Answers every name with an address that leads to the gateway, and never asks anyone. Whether a
// name is allowed is decided when it is used, so that the refusal can say why.
class DnsStub {
 public:
  static constexpr std::uint16_t port = 53;

  // Gives the address to answer with, knowing the one that has been made up for the name.
  using Placer = std::function<IpAddress(const Host& name, const IpAddress& made_up)>;

  DnsStub(NameTable& names, Journal& journal, Placer place)
      : names_(names), journal_(journal), place_(std::move(place)) {}

  // `socket` is bound to port 53. Never ends.
  net::Task<> serve_datagrams(Fd socket);
  // The same, for what net::Relay::bind_datagrams returns. It ends with the relay.
  net::Task<> serve_relayed_datagrams(Fd carrier);
  net::Task<> serve_stream(net::Socket socket);

 private:
  std::optional<std::string> reply_to(std::string_view message);

  NameTable& names_;
  Journal& journal_;
  Placer place_;
};

}  // namespace egret::proxy
