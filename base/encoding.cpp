#include "base/encoding.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"

namespace egret {
namespace {

std::optional<char> hex_byte(std::string_view pair) {
  const auto value = pair.size() == 2 ? parse_number<unsigned char>(pair, 16) : std::nullopt;
  return value ? std::optional(static_cast<char>(*value)) : std::nullopt;
}

std::size_t base64_size(std::size_t size) { return (size + 2) / 3 * 4; }

// `out` needs room for a terminating NUL.
void encode_base64(std::string_view bytes, char* out) {
  EVP_EncodeBlock(as_unsigned(out), as_unsigned(bytes.data()), static_cast<int>(bytes.size()));
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex(2 * bytes.size(), '0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    hex[2 * i] = digits[byte >> 4];
    hex[2 * i + 1] = digits[byte & 15];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    const auto byte = hex_byte(hex.substr(i, 2));
    if (!byte) return std::nullopt;
    bytes += *byte;
  }
  return bytes;
}

std::string to_base64(std::string_view bytes) {
  std::string text(base64_size(bytes.size()), '\0');
  encode_base64(bytes, text.data());
  return text;
}

Secret to_base64(const Secret& bytes) {
  auto text = Secret::zeroed(base64_size(bytes.size()) + 1);
  encode_base64(bytes.reveal(), text.writable().data());
  text.truncate(text.size() - 1);
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  const auto in_alphabet = [](char c) { return is_alnum(c) || c == '+' || c == '/'; };
  if (text.size() % 4 == 1 || !std::all_of(text.begin(), text.end(), in_alphabet)) {
    return std::nullopt;
  }
  std::string padded(text);
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(as_unsigned(bytes.data()), as_unsigned(padded.data()),
                      static_cast<int>(padded.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

std::string percent_decode(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto escaped = text[i] == '%' ? hex_byte(text.substr(i + 1, 2)) : std::nullopt;
    bytes += escaped.value_or(text[i]);
    if (escaped) i += 2;
  }
  return bytes;
}

std::string percent_encode(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    if (is_alnum(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      text += c;
    } else {
      text += '%' + to_upper(to_hex({&c, 1}));
    }
  }
  return text;
}

void append_percent_encoded(Secret& out, std::string_view bytes, std::string_view kept) {
  for (const char& c : bytes) {
    const std::string_view one(&c, 1);
    out.append(contains(kept, one) ? std::string(one) : percent_encode(one));
  }
}

std::string form_decode(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  std::string plain = percent_decode(spaced);
  wipe(spaced);
  return plain;
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> from_base64url(std::string_view text) {
  std::string standard(text);
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  auto bytes = from_base64(standard);
  return bytes && to_base64url(*bytes) == text ? bytes : std::nullopt;
}

}  // namespace egret
