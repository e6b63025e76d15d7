// IP addresses, ranges and socket addresses, as values.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace egret {

// An IPv4 or IPv6 address. `::ffff:a.b.c.d` is the same value as `a.b.c.d`, so no check can see
// one spelling and miss the other.
class IpAddress {
 public:
  IpAddress() = default;  // ::
  static IpAddress v4(std::uint32_t number);
  static IpAddress loopback() { return v4(0x7F000001); }
  static IpAddress from_bytes(std::span<const std::uint8_t> four_or_sixteen);

  // Dotted decimal, or IPv6 with no brackets and no zone.
  static std::optional<IpAddress> parse(std::string_view text);

  bool is_v4() const;
  bool is_loopback() const;
  bool is_unspecified() const { return *this == IpAddress() || *this == v4(0); }
  std::uint32_t v4_number() const;              // Requires is_v4().
  std::span<const std::uint8_t> bytes() const;  // Four or sixteen, in network order.
  std::string text() const;

  auto operator<=>(const IpAddress&) const = default;

 private:
  std::array<std::uint8_t, 16> bytes_{};
};

class Cidr {
 public:
  // `ADDRESS/BITS`, or one address. Bits past the prefix are ignored.
  static Result<Cidr> parse(std::string_view text);

  // An IPv6 range never holds an IPv4 address.
  bool contains(const IpAddress& address) const;
  std::string text() const;

 private:
  IpAddress first_;
  unsigned bits_ = 0;
};

struct Endpoint {
  IpAddress address;
  std::uint16_t port = 0;

  std::string text() const;  // 192.0.2.1:443 or [2001:db8::1]:443
  auto operator<=>(const Endpoint&) const = default;
};

}  // namespace egret
