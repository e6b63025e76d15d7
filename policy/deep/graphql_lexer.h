// The tokens of a GraphQL document. Text that two servers might divide differently is an error,
// even where the specification allows it. No error quotes the text.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace egret::policy::graphql {

struct Token {
  enum class Kind : std::uint8_t { end, punctuator, name, number, string, block_string };

  Kind kind = Kind::end;
  std::string_view text;   // As written, with any quotes.
  std::size_t offset = 0;  // Of its first byte.
};

// `its GraphQL has WHAT at byte OFFSET`.
Error flaw_at(std::size_t offset, std::string_view what);

class Lexer {
 public:
  // `text` must outlive the tokens.
  explicit Lexer(std::string_view text);

  // The next token that is not white space, a comma or a comment. Not to be called after an error.
  Result<Token> next();

 private:
  Result<Token::Kind> scan_token();
  Status skip_ignored();
  Status skip_comment();
  Status scan_number();
  Status scan_string();
  Status scan_block_string();
  Status scan_escape();
  Status scan_character();

  std::string_view rest() const { return text_.substr(at_); }
  bool skip(std::string_view expected);
  bool skip_while(bool (*test)(char));

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace egret::policy::graphql
