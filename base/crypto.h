// Thin wrappers over OpenSSL's primitives. They throw if OpenSSL itself is broken.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/secret.h"

namespace egret {

struct Digest {
  std::array<char, 32> bytes{};

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
  std::string hex() const;
  bool operator==(const Digest&) const = default;
};

Digest sha256(std::string_view bytes);
Digest hmac_sha256(const Secret& key, std::string_view message);

// Takes a time that depends on the lengths alone.
bool equal_in_constant_time(std::string_view left, std::string_view right);

void fill_random(std::span<char> bytes);
std::string random_hex(std::size_t digits);

// `what`, followed by the oldest reason on this thread's OpenSSL error queue, which is emptied.
Error openssl_error(std::string_view what);

// OpenSSL's name for bytes.
inline unsigned char* as_unsigned(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
inline const unsigned char* as_unsigned(const char* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

}  // namespace egret
