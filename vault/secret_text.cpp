#include "vault/secret_text.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/json.h"

namespace egret::vault {
namespace {

void append_utf8(Secret& text, char32_t code) {
  constexpr std::array<char32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  const unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const auto put = [&text](char32_t bits) {
    const auto byte = static_cast<char>(bits);
    text.append({&byte, 1});
  };
  put(lead[following] | code >> (6 * following));
  for (unsigned i = following; i > 0; --i) put(0x80 | (code >> (6 * (i - 1)) & 0x3F));
}

// Not iconv, whose buffers are never wiped. What is malformed becomes NUL, which no value or
// password may hold.
Secret decode_utf16(std::string_view bytes, bool big_endian) {
  const auto peek = [&bytes, big_endian]() -> char32_t {
    if (bytes.size() < 2) return 0;
    const char32_t first = static_cast<unsigned char>(bytes[0]);
    const char32_t second = static_cast<unsigned char>(bytes[1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  const auto skip = [&bytes] { bytes.remove_prefix(std::min<std::size_t>(bytes.size(), 2)); };

  Secret text;
  while (!bytes.empty()) {
    char32_t code = peek();
    skip();
    if ((code & 0xFC00) == 0xD800 && (peek() & 0xFC00) == 0xDC00) {
      code = 0x10000 + ((code & 0x3FF) << 10 | (peek() & 0x3FF));
      skip();
    } else if ((code & 0xF800) == 0xD800) {
      code = 0;
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

Secret decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return decode_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xFE\xFF")) return decode_utf16(bytes.substr(2), true);
  return Secret(bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes);
}

Result<Secret> parse_value(std::string_view bytes, std::string_view what) {
  if (bytes.size() > max_secret_size) {
    return error("{} is larger than the limit of {} bytes", what, max_secret_size);
  }
  Secret value(trim(decode_text(bytes).reveal()));
  EGRET_TRY(check_value(value, what));
  return value;
}

Result<Secret> parse_value_or_document(std::string_view bytes, std::string_view what) {
  Secret text(trim(decode_text(bytes).reveal()));
  const bool is_document = text.reveal().starts_with("-----BEGIN ") ||
                           config::parse_secret_object(text.reveal()).has_value();
  if (is_document && bytes.size() <= max_secret_size) return text;
  return parse_value(bytes, what);
}

Status check_value(const Secret& value, std::string_view what) {
  const auto text = value.reveal();
  if (text.empty()) return error("{} is empty", what);
  const auto* control = std::find_if(text.begin(), text.end(), is_control);
  if (control == text.end()) return {};
  if (*control == '\n' || *control == '\r') {
    return error("{} has more than one line; give it alone, on one line", what);
  }
  return error("{} has a control character at byte {}; give it as plain UTF-8 text", what,
               control - text.begin() + 1);
}

std::vector<std::string> doubts_about(const Secret& value, std::string_view name) {
  const auto text = value.reveal();
  std::vector<std::string> doubts;
  const auto doubt = [&](std::string_view why) {
    doubts.push_back(fmt::format("the value of {} {}", name, why));
  };
  if (text.size() < min_distinctive_size) {
    doubt(fmt::format("is shorter than {} bytes, too short to be searched for in responses",
                      min_distinctive_size));
  }
  if (text.size() > 2 && text.front() == text.back() && contains("\"'", text.substr(0, 1))) {
    doubt("is in quotes, which count as part of it");
  }
  if (contains(text, fmt::format("{}=", name))) {
    doubt(fmt::format("holds `{}=`, which counts as part of it", name));
  }
  if (std::any_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; })) {
    doubt("is not all ASCII; check that nothing invisible was pasted with it");
  }
  return doubts;
}

}  // namespace egret::vault
