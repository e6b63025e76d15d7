#include "proxy/dlp/personal_data.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "proxy/dlp/matcher.h"

namespace egret::proxy {
namespace {

int number_at(std::string_view text, std::size_t at, std::size_t digits) {
  return parse_number<int>(text.substr(at, digits)).value_or(0);
}

bool has_issuers_length(std::string_view digits) {
  const int two = number_at(digits, 0, 2);
  const int four = number_at(digits, 0, 4);
  if (two == 34 || two == 37) return digits.size() == 15;
  if (two == 36 || two == 38) return digits.size() == 14;
  const bool known = digits.front() == '4' || (two >= 51 && two <= 55) ||
                     (four >= 2221 && four <= 2720) || two == 35 || two == 62 || two == 65 ||
                     four == 6011;
  return known && digits.size() == 16;
}

bool is_card_number(std::string_view digits) {
  int sum = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const int digit = (digits[digits.size() - 1 - i] - '0') * (i % 2 == 0 ? 1 : 2);
    sum += digit / 10 + digit % 10;
  }
  return sum % 10 == 0 && has_issuers_length(digits);
}

bool is_iban(std::string_view text) {
  constexpr std::string_view lengths =
      "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 "
      "EG29 "
      "ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 "
      "KW30 "
      "KZ20 LB28 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MT31 MU30 NL18 NO15 PK24 PL28 PT25 QA29 "
      "RO24 "
      "RS22 SA24 SE24 SI19 SK24 SM27 TN24 TR26 UA29 VA22 XK20";
  if (!contains(lengths, fmt::format("{}{}", text.substr(0, 2), text.size()))) return false;
  int remainder = 0;
  for (const char c : fmt::format("{}{}", text.substr(4), text.substr(0, 4))) {
    remainder = (is_digit(c) ? remainder * 10 + (c - '0') : remainder * 100 + (c - 'A' + 10)) % 97;
  }
  return remainder == 1;
}

bool is_us_ssn(std::string_view digits) {
  const int area = number_at(digits, 0, 3);
  return area != 0 && area != 666 && area < 900 && number_at(digits, 3, 2) != 0 &&
         number_at(digits, 5, 4) != 0;
}

bool is_uk_nino(std::string_view text) {
  return !contains("BG GB NK KN TN NT ZZ", text.substr(0, 2));
}

bool is_spanish_dni(std::string_view text) {
  constexpr std::string_view letters = "TRWAGMYFPDXBNJZSQVHLCKE";
  return text.back() == letters[static_cast<std::size_t>(number_at(text, 0, 8)) % letters.size()];
}

bool is_brazilian_cpf(std::string_view digits) {
  const auto is_right = [digits](std::size_t at) {
    std::size_t sum = 0;
    for (std::size_t i = 0; i < at; ++i)
      sum += static_cast<std::size_t>(digits[i] - '0') * (at + 1 - i);
    return sum * 10 % 11 % 10 == static_cast<std::size_t>(digits[at] - '0');
  };
  return is_right(9) && is_right(10) &&
         digits.find_first_not_of(digits.front()) != std::string_view::npos;
}

struct DataFormat {
  std::string_view kind;
  std::string_view expression;
  bool (*is_valid)(std::string_view letters_and_digits);
};

constexpr auto data_formats = std::to_array<DataFormat>({
    {"card", R"([2-6]\d{3}[ -]?(\d{4}[ -]?\d{4}[ -]?\d{4}|\d{6}[ -]?\d{4,5}))", is_card_number},
    {"iban", R"([A-Z]{2}\d{2}( ?[A-Z0-9]{4}){2,7}( ?[A-Z0-9]{1,3})?)", is_iban},
    {"us_ssn", R"(\d{3}-\d{2}-\d{4})", is_us_ssn},
    {"uk_nino", R"([A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d{2} ?\d{2} ?\d{2} ?[A-D])", is_uk_nino},
    {"es_dni", R"(\d{8}-?[A-Z])", is_spanish_dni},
    {"br_cpf", R"(\d{3}\.\d{3}\.\d{3}-\d{2})", is_brazilian_cpf},
});
constexpr std::string_view email_kind = "email";
constexpr std::size_t longest_number = 42;

// The scanner gives only the leftmost start, which may be in the word before.
std::optional<Span> number_ending_at(const DataFormat& format, std::string_view text,
                                     std::size_t begin, std::size_t end) {
  if (end < text.size() && is_alnum(text[end])) return std::nullopt;
  for (begin = std::max(begin, end - std::min(end, longest_number)); end - begin >= 9; ++begin) {
    const bool in_fraction = begin > 1 && text[begin - 1] == '.' && is_digit(text[begin - 2]);
    if (is_alnum(text[begin]) && starts_word(text, begin) && !in_fraction) {
      std::string plain(text.substr(begin, end - begin));
      std::erase_if(plain, std::not_fn(is_alnum));
      if (format.is_valid(plain)) return Span{format.kind, begin, end};
    }
    if (format.kind != "iban") break;  // The others have a fixed width.
  }
  return std::nullopt;
}

// `at` and `after` are the edges of `@`, or of `%40`.
std::optional<Span> email_around(std::string_view text, std::size_t at, std::size_t after) {
  constexpr std::size_t longest_user = 64;
  constexpr std::size_t longest_domain = 253;
  const auto is_in = [](char c, std::string_view marks) {
    return is_alnum(c) || contains(marks, {&c, 1});
  };
  std::size_t begin = at;
  while (begin > 0 && at - begin < longest_user && is_in(text[begin - 1], "._+-")) --begin;
  if (begin > 0 && text[begin - 1] == '\\') ++begin;
  if (begin > 0 && text[begin - 1] == '%') begin += 2;
  std::size_t end = after;
  while (end < text.size() && end - after < longest_domain && is_in(text[end], ".-")) ++end;
  while (end > after && !is_alnum(text[end - 1])) --end;
  if (begin >= at) return std::nullopt;

  const std::string_view domain = text.substr(after, end - after);
  const std::string_view top = domain.substr(domain.rfind('.') + 1);
  // Not `package@1.2.3`, `icon@2x.png` or `git@github.com`.
  const std::array<std::string, 8> endings{"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css"};
  if (top.size() < 2 || top.size() == domain.size() || std::ranges::any_of(top, is_digit) ||
      has_word(endings, top) || text.substr(begin, at - begin) == "git") {
    return std::nullopt;
  }
  return Span{email_kind, begin, end};
}

Matcher compile_data_formats() {
  std::vector<std::string> expressions;
  expressions.reserve(data_formats.size() + 1);
  for (const DataFormat& format : data_formats) expressions.emplace_back(format.expression);
  expressions.emplace_back("@|%40");
  return *Matcher::compile(expressions);
}

}  // namespace

Spans find_personal_data(std::string_view text) {
  static const Matcher matcher = compile_data_formats();
  Spans found;
  matcher.scan(text, [&](std::size_t index, std::size_t begin, std::size_t end) {
    const auto span = index < data_formats.size()
                          ? number_ending_at(data_formats.at(index), text, begin, end)
                          : email_around(text, begin, end);
    if (span) found.push_back(*span);
  });
  return found;
}

std::vector<std::string_view> kinds_of_personal_data() {
  std::vector<std::string_view> kinds{email_kind};
  for (const DataFormat& format : data_formats) kinds.push_back(format.kind);
  return kinds;
}

}  // namespace egret::proxy
