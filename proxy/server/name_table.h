#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/destination.h"

namespace egret::proxy {

// The made-up addresses that the sandbox's DNS gives out, from 198.19.0.0/16. A connection to one
// tells the gateway which name the client wanted. When all are taken, the oldest is used again.
class NameTable {
 public:
  bool knows(const Host& name) const { return slots_.contains(name.text()); }
  IpAddress address_for(const Host& name);

  const std::vector<Host>& names() const { return names_; }

  // The name behind a made-up address. Any other address stands for itself.
  Host host_at(const IpAddress& address) const;

 private:
  std::vector<Host> names_;
  std::unordered_map<std::string, std::uint32_t> slots_;
  std::uint32_t next_slot_ = 0;
};

}  // namespace egret::proxy
