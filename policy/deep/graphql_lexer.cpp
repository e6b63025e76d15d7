#include "policy/deep/graphql_lexer.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace egret::policy::graphql {
namespace {

constexpr std::string_view block_quote = R"(""")";

bool is_name_part(char c) { return is_alnum(c) || c == '_'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == ','; }
bool is_hex_digit(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); }

bool is_high_surrogate(unsigned unit) { return unit >= 0xD800 && unit < 0xDC00; }
bool is_low_surrogate(unsigned unit) { return unit >= 0xDC00 && unit < 0xE000; }

// The UTF-16 unit that `text` starts with a four-digit escape for.
std::optional<unsigned> unit_escaped_in(std::string_view text) {
  if (!text.starts_with("\\u") || text.size() < 6) return std::nullopt;
  return parse_number<unsigned>(text.substr(2, 4), 16);
}

// Some servers end a comment at one of these, and others do not.
bool starts_with_odd_line_end(std::string_view text) {
  constexpr std::array<std::string_view, 4> ends{"\r", "\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"};
  return std::ranges::any_of(ends, [text](std::string_view end) { return text.starts_with(end); });
}

}  // namespace

Error flaw_at(std::size_t offset, std::string_view what) {
  return error("its GraphQL has {} at byte {}", what, offset);
}

Lexer::Lexer(std::string_view text) : text_(text) { skip("\xEF\xBB\xBF"); }

Result<Token> Lexer::next() {
  EGRET_TRY(skip_ignored());
  const std::size_t start = at_;
  EGRET_ASSIGN(const Token::Kind kind, scan_token());
  return Token{kind, text_.substr(start, at_ - start), start};
}

Result<Token::Kind> Lexer::scan_token() {
  if (rest().empty()) return Token::Kind::end;
  const char first = text_[at_];
  if (first == '"') {
    const bool is_block = skip(block_quote);
    EGRET_TRY(is_block ? scan_block_string() : scan_string());
    // Servers differ over which quotes in a row are the closing ones.
    if (rest().starts_with('"')) return flaw_at(at_, "a quotation mark straight after a string");
    return is_block ? Token::Kind::block_string : Token::Kind::string;
  }
  if (first == '-' || is_digit(first)) {
    EGRET_TRY(scan_number());
    return Token::Kind::number;
  }
  if (skip_while(is_name_part)) return Token::Kind::name;
  if (skip("...")) return Token::Kind::punctuator;
  if (!contains("!$():=@[]{}", {&first, 1})) return flaw_at(at_, "an unexpected character");
  ++at_;
  return Token::Kind::punctuator;
}

Status Lexer::skip_ignored() {
  for (skip_while(is_blank); skip("#"); skip_while(is_blank)) EGRET_TRY(skip_comment());
  return {};
}

Status Lexer::skip_comment() {
  while (!rest().empty() && !skip("\n") && !skip("\r\n")) {
    if (starts_with_odd_line_end(rest()))
      return flaw_at(at_, "a comment with a line end that is not LF or CRLF");
    EGRET_TRY(scan_character());
  }
  return {};
}

Status Lexer::scan_number() {
  skip("-");
  bool is_whole = skip("0") || skip_while(is_digit);
  if (is_whole && skip(".")) is_whole = skip_while(is_digit);
  if (is_whole && (skip("e") || skip("E"))) {
    if (!skip("+")) skip("-");
    is_whole = skip_while(is_digit);
  }
  const bool runs_on = !rest().empty() && (is_name_part(text_[at_]) || text_[at_] == '.');
  if (!is_whole || runs_on) return flaw_at(at_, "a malformed number");
  return {};
}

Status Lexer::scan_string() {
  const std::size_t start = at_++;
  while (!skip("\"")) {
    if (rest().empty() || text_[at_] == '\n' || text_[at_] == '\r')
      return flaw_at(start, "a string that does not end on its line");
    EGRET_TRY(text_[at_] == '\\' ? scan_escape() : scan_character());
  }
  return {};
}

Status Lexer::scan_block_string() {
  const std::size_t start = at_ - block_quote.size();
  while (!skip(block_quote)) {
    if (rest().empty()) return flaw_at(start, "a block string that does not end");
    // A server that does not know this escape, or takes `\\` for one too, ends the string here.
    if (rest().starts_with(R"(\""")")) return flaw_at(at_, "an escape in a block string");
    EGRET_TRY(scan_character());
  }
  return {};
}

Status Lexer::scan_escape() {
  constexpr std::size_t unit_size = 6;
  constexpr std::size_t max_digits = 8;
  const std::size_t start = at_;
  bool is_valid = false;
  if (skip("\\u{")) {
    const std::size_t first = at_;
    skip_while(is_hex_digit);
    const std::string_view digits = text_.substr(first, at_ - first);
    const auto point = parse_number<unsigned>(digits, 16);
    is_valid = skip("}") && digits.size() <= max_digits && point && *point <= 0x10FFFF &&
               !is_high_surrogate(*point) && !is_low_surrogate(*point);
  } else if (const auto unit = unit_escaped_in(rest())) {
    at_ += unit_size;
    const bool is_pair =
        is_high_surrogate(*unit) && is_low_surrogate(unit_escaped_in(rest()).value_or(0));
    if (is_pair) at_ += unit_size;
    is_valid = is_pair || (!is_high_surrogate(*unit) && !is_low_surrogate(*unit));
  } else if (rest().size() > 1) {
    is_valid = contains(R"("\/bfnrt)", rest().substr(1, 1));
    at_ += 2;
  }
  if (!is_valid) return flaw_at(start, "a malformed escape");
  return {};
}

Status Lexer::scan_character() {
  const auto byte = static_cast<unsigned char>(text_[at_]);
  if (byte < ' ' && !is_blank(text_[at_])) return flaw_at(at_, "a control character");
  const std::size_t size = byte < 0x80 ? 1 : utf8_length(rest());
  // U+FFFD may stand for half a surrogate pair in JSON, which some parsers drop, and others join to
  // the quotation mark that follows.
  if (size == 0 || (size == 3 && rest().starts_with("\xEF\xBF\xBD")))
    return flaw_at(at_, "a broken Unicode character");
  at_ += size;
  return {};
}

bool Lexer::skip(std::string_view expected) {
  if (!rest().starts_with(expected)) return false;
  at_ += expected.size();
  return true;
}

bool Lexer::skip_while(bool (*test)(char)) {
  const std::size_t start = at_;
  while (at_ < text_.size() && test(text_[at_])) ++at_;
  return at_ > start;
}

}  // namespace egret::policy::graphql
