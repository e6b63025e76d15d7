// The input is a letter and a text: `t` a token, `c` caveats to add to a real one, `o` an OAuth
// message, `a` AWS's Authorization, `k` AWS keys, or `e` an env file.
#include "base/encoding.h"
#include "proxy/aws/signature.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"
#include "vault/aws_keys.h"
#include "vault/env_import.h"
#include "vault/mint/token_message.h"
#include "vault/secret_text.h"
#include "vault/token.h"

namespace egret::fuzz {
namespace {

using vault::Token;

constexpr std::string_view made_up_root_key = "a made-up root key";
constexpr std::string_view parent_lines =
    "key\t0123\tKEY\tcoder\nallow\tGET a.test/x/**\nexpires\t100";

// The token of these lines, signed as docs/tokens.md says.
std::string token_of(std::string_view lines) {
  std::string link(made_up_root_key);
  for (const std::string_view line : split(lines, '\n'))
    link = hmac_sha256(Secret(link), line).view();
  return std::string(Token::prefix) + to_base64url(std::string(lines) + link);
}

bool check_token(std::string_view text) {
  const auto token = Token::parse(text);
  if (!token) return false;
  require_same(token->text(), text, "a token has one spelling");
  require(Token::size_at_start(text) == text.size(), "a token is found whole");
  return token->scope().ok();
}

bool check_caveats(std::string_view caveats) {
  const std::string lines = fmt::format("{}\n{}", parent_lines, caveats);
  const std::string text = token_of(lines);
  if (text.size() > Token::max_size) return false;
  const Secret key(made_up_root_key);
  const auto token = Token::parse(text);
  const auto lineage = token ? token->lineage(key) : std::nullopt;
  require(lineage && lineage->at(2) == Token::parse(token_of(parent_lines))->fingerprint(),
          "revoking a token revokes those that derive from it");

  // The same signature under other lines: the holder's own, or all but the last.
  const std::string signature =
      from_base64url(text.substr(Token::prefix.size())).value().substr(lines.size());
  for (const std::string& other : {std::string(caveats), lines.substr(0, lines.rfind('\n'))}) {
    const std::string forged = std::string(Token::prefix) + to_base64url(other + signature);
    require(!check_token(forged) || !Token::parse(forged)->lineage(key),
            "no caveat can be taken away");
  }

  const auto scope = token->scope();
  if (!scope) return false;
  const Destination origin = *Destination::parse(Scheme::https, "a.test");
  require(scope->expires <= vault::Moment(std::chrono::seconds(100)) &&
              !scope->allows({"POST", origin, "/x/y"}) &&
              !scope->allows({"GET", origin, "/x/../w"}),
          "no caveat widens a token");
  return true;
}

bool check_token_message(std::string_view text) {
  const auto message = vault::TokenMessage::parse(text);
  if (!message) return false;
  const auto again = vault::TokenMessage::parse(message->body().reveal());
  require(again && again->fields.size() == message->fields.size(),
          "a message that is written is read back", message->body().reveal());
  for (const auto& field : message->fields) {
    require_same((*again)[field.key()], (*message)[field.key()],
                 "each field is read back the same");
  }
  const auto grant = vault::grant_in({.status = 200, .body = Secret(text)}, {});
  if (!grant) return false;
  require(vault::check_value(Secret((*grant)[vault::Role::main]), "it").ok(),
          "a token fits in a header");
  return true;
}

bool check_aws_authorization(std::string_view text) {
  const auto signature = proxy::aws::parse_authorization(text);
  if (!signature) return false;
  const auto again = proxy::aws::parse_authorization(fmt::format(
      "AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", signature->key_id,
      signature->scope(), fmt::join(signature->headers, ";"), signature->hex));
  require(again && again->key_id == signature->key_id && again->scope() == signature->scope() &&
              again->headers == signature->headers && again->hex == signature->hex,
          "a signature that is written is read back the same");
  return true;
}

bool check_aws_keys(std::string_view text) {
  const auto keys = vault::parse_aws_keys(text, "default");
  if (!keys) return false;
  for (const auto& [role, value] : keys->values) {
    require(!value.empty() && std::ranges::none_of(value.reveal(), is_control),
            "a key fits in a header");
  }
  return true;
}

bool check_env_file(std::string_view text) {
  const auto file = vault::parse_env_file(text);
  if (!file) {
    require(is_digit(file.error().message.front()), "an error begins with its line");
    return false;
  }
  for (const auto& [name, value] : file->values) {
    std::string line = name + "=\"";
    for (const char c : value.reveal()) {
      if (contains("\"\\$\r", {&c, 1})) line += '\\';
      line += c == '\r' ? 'r' : c;
    }
    // A value may begin with what would be taken for the mark of its encoding.
    if (vault::decode_text(value.reveal()).reveal() != value.reveal()) continue;
    const auto again = vault::parse_env_file(line + "\"\n");
    require(
        again && again->values.contains(name) && again->values.at(name).reveal() == value.reveal(),
        "a value in quotes is read back the same", line);
  }
  return !file->values.empty();
}

}  // namespace

bool tokens(std::string_view bytes) {
  switch (take_number(bytes)) {
    case 'c': return check_caveats(bytes);
    case 'o': return check_token_message(bytes);
    case 'a': return check_aws_authorization(bytes);
    case 'k': return check_aws_keys(bytes);
    case 'e': return check_env_file(bytes);
    default: return check_token(bytes);
  }
}

}  // namespace egret::fuzz
