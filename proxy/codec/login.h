#pragma once

#include <string>
#include <string_view>

namespace egret::proxy {

// The proxy credentials that a client gives, in HTTP or in SOCKS.
struct Login {
  std::string user;
  std::string password;

  // From Proxy-Authorization. Anything but well-formed `Basic` gives a login that is nobody's.
  static Login from_header(std::string_view value);
};

}  // namespace egret::proxy
