#include "proxy/scrub/spellings.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "proxy/scrub/escapes.h"

namespace egret::proxy {
namespace {

constexpr std::string_view standard_base64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::string_view url_base64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

Secret in_hex(std::string_view bytes, std::string_view digits) {
  Secret hex = Secret::zeroed(2 * bytes.size());
  auto out = hex.writable().begin();
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    *out++ = digits[byte >> 4U];
    *out++ = digits[byte & 0x0FU];
  }
  return hex;
}

// The characters whose six bits all come from `bytes`, when `offset` other bytes come first.
Secret in_base64(std::string_view bytes, std::size_t offset, std::string_view alphabet) {
  Secret shifted = Secret::zeroed(offset);
  shifted.append(bytes);
  const std::size_t begin = (offset * 8 + 5) / 6;
  Secret text(to_base64(shifted).reveal().substr(begin, shifted.size() * 8 / 6 - begin));
  // The alphabets differ in their last two letters alone.
  for (char& c : text.writable()) c = c == '+' ? alphabet[62] : c == '/' ? alphabet[63] : c;
  return text;
}

Spelling base64_spelling(const Secret& value, std::string_view phantom, std::size_t offset,
                         std::string_view alphabet) {
  const auto first = static_cast<unsigned char>(phantom.front());
  const auto last = static_cast<unsigned char>(phantom.back());
  const auto leading = static_cast<unsigned>((6 - offset * 8 % 6) % 6);
  const auto trailing = static_cast<unsigned>((offset + phantom.size()) * 8 % 6);
  const unsigned low_bits = (1U << trailing) - 1;
  return {in_base64(value.reveal(), offset, alphabet),
          std::string(in_base64(phantom, offset, alphabet).reveal()),
          alphabet,
          {(1U << leading) - 1, unsigned{first} >> (8 - leading)},
          {low_bits << (6 - trailing), (last & low_bits) << (6 - trailing)}};
}

Spelling url_spelling(const Secret& value, std::string_view phantom, std::string_view kept) {
  Spelling spelling;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const std::size_t before = spelling.value.size();
    append_percent_encoded(spelling.value, value.reveal().substr(i, 1), kept);
    append_escaped(spelling.phantom, phantom[i], spelling.value.size() - before);
  }
  return spelling;
}

void add_spelling(Spelling spelling, std::vector<Spelling>& all) {
  const auto is_same = [&](const Spelling& other) {
    return other.value.reveal() == spelling.value.reveal();
  };
  if (std::ranges::none_of(all, is_same)) all.push_back(std::move(spelling));
}

void add_spellings(const Secret& value, std::string_view phantom, std::vector<Spelling>& all) {
  add_spelling({Secret(value.reveal()), std::string(phantom)}, all);
  for (const std::string_view digits : {"0123456789abcdef", "0123456789ABCDEF"}) {
    add_spelling({in_hex(value.reveal(), digits), std::string(in_hex(phantom, digits).reveal())},
                 all);
  }
  for (const std::string_view alphabet : {standard_base64, url_base64}) {
    for (std::size_t offset = 0; offset < 3; ++offset)
      add_spelling(base64_spelling(value, phantom, offset, alphabet), all);
  }
}

}  // namespace

char Spelling::mend(char c, const Edge& edge) const {
  // A spelling with neither `+` nor `/` stands for both alphabets.
  for (const std::string_view letters : {alphabet, url_base64}) {
    const std::size_t sextet = letters.find(c);
    if (sextet != std::string_view::npos)
      return letters[(sextet & ~std::size_t{edge.mask}) | edge.bits];
  }
  return c;
}

std::vector<Spelling> spellings_of(const Secret& value, std::string_view phantom) {
  std::vector<Spelling> all;
  add_spellings(value, phantom, all);
  Secret in_form(value.reveal());
  std::ranges::replace(in_form.writable(), ' ', '+');
  add_spelling({std::move(in_form), std::string(phantom)}, all);
  Secret in_host_name(value.reveal());
  for (char& c : in_host_name.writable()) c = to_lower(c);
  add_spelling({std::move(in_host_name), to_lower(phantom)}, all);
  for (const std::string_view kept : {"", ":@"}) {
    const Spelling in_url = url_spelling(value, phantom, kept);
    if (in_url.value.size() != value.size()) add_spellings(in_url.value, in_url.phantom, all);
  }
  for (std::size_t offset = 0; offset < 3; ++offset) {
    const Spelling in_login = base64_spelling(value, phantom, offset, standard_base64);
    add_spellings(in_login.value, in_login.phantom, all);
  }
  // An agent can send `%` or `\u00` before its phantom, which then takes two characters for its
  // own.
  constexpr std::size_t taken_by_escape = 2;
  if (value.size() >= shortest_spelling + taken_by_escape) {
    all.push_back({.value = Secret(value.reveal().substr(taken_by_escape)),
                   .phantom = std::string(phantom.substr(taken_by_escape)),
                   .taken = Secret::locked(value.reveal().substr(0, taken_by_escape))});
  }
  return all;
}

}  // namespace egret::proxy
