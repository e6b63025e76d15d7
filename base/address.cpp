#include "base/address.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.h"

namespace egret {
namespace {

constexpr std::array<std::uint8_t, 12> v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

}  // namespace

IpAddress IpAddress::v4(std::uint32_t number) {
  const auto byte = [number](int shift) { return static_cast<std::uint8_t>(number >> shift); };
  return from_bytes(std::array{byte(24), byte(16), byte(8), byte(0)});
}

IpAddress IpAddress::from_bytes(std::span<const std::uint8_t> four_or_sixteen) {
  IpAddress address;
  std::copy(v4_prefix.begin(), v4_prefix.end(), address.bytes_.begin());
  const auto tail = std::span(address.bytes_).last(four_or_sixteen.size());
  std::copy(four_or_sixteen.begin(), four_or_sixteen.end(), tail.begin());
  return address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const bool six = contains(text, ":");
  std::array<std::uint8_t, 16> bytes{};
  if (::inet_pton(six ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  return from_bytes(std::span(bytes).first(six ? 16 : 4));
}

bool IpAddress::is_v4() const {
  return std::equal(v4_prefix.begin(), v4_prefix.end(), bytes_.begin());
}

bool IpAddress::is_loopback() const {
  constexpr std::array<std::uint8_t, 16> six{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  return is_v4() ? bytes_[12] == 127 : bytes_ == six;
}

std::uint32_t IpAddress::v4_number() const {
  std::uint32_t number = 0;
  for (const std::uint8_t byte : std::span(bytes_).last(4)) number = number << 8 | byte;
  return number;
}

std::span<const std::uint8_t> IpAddress::bytes() const {
  return std::span(bytes_).last(is_v4() ? 4 : 16);
}

std::string IpAddress::text() const {
  if (is_v4()) {  // Every request's record has one, and inet_ntop is slow.
    std::string text;
    for (const unsigned byte : bytes())
      text.append(text.empty() ? 0 : 1, '.') += fmt::format_int(byte).c_str();
    return text;
  }
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  ::inet_ntop(AF_INET6, bytes().data(), buffer.data(), buffer.size());
  return buffer.data();
}

Result<Cidr> Cidr::parse(std::string_view text) {
  const auto slash = text.find('/');
  const auto address = IpAddress::parse(text.substr(0, slash));
  const unsigned width = text.find(':') < slash ? 128 : 32;
  const auto bits = slash == std::string_view::npos
                        ? std::optional(width)
                        : parse_number<unsigned>(text.substr(slash + 1));
  // `::ffff:192.0.2.0/120` counts the 96 bits before the IPv4 address.
  const unsigned skipped = address && address->is_v4() ? width - 32 : 0;
  if (!address || !bits || *bits > width || *bits < skipped) {
    return error("\"{}\" is not an address range; write one like 192.0.2.0/24", printable(text));
  }
  Cidr range;
  range.first_ = *address;
  range.bits_ = *bits - skipped;
  return range;
}

bool Cidr::contains(const IpAddress& address) const {
  if (address.is_v4() != first_.is_v4()) return false;
  const auto ours = first_.bytes();
  const auto theirs = address.bytes();
  const unsigned whole = bits_ / 8;
  const unsigned rest = bits_ % 8;
  return std::equal(ours.begin(), ours.begin() + whole, theirs.begin()) &&
         (rest == 0 || (ours[whole] ^ theirs[whole]) >> (8 - rest) == 0);
}

std::string Cidr::text() const { return fmt::format("{}/{}", first_.text(), bits_); }

std::string Endpoint::text() const {
  return address.is_v4() ? fmt::format("{}:{}", address.text(), port)
                         : fmt::format("[{}]:{}", address.text(), port);
}

}  // namespace egret
