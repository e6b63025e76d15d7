#include "vault/token.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace egret::vault {
namespace {

constexpr std::size_t token_nonce_digits = 16;
constexpr std::size_t hint_digits = 8;
constexpr std::size_t fingerprint_digits = 32;

Digest next_link(const Digest& link, std::string_view line) {
  return hmac_sha256(Secret(link.view()), line);
}

std::string fingerprint_of(const Digest& link) {
  return sha256(link.view()).hex().substr(0, fingerprint_digits);
}

std::optional<Token::Identity> parse_identity(std::string_view line) {
  const auto words = split(line, '\t');
  if (words.size() == 3 && words[0] == "phantom") {
    return Token::Identity{.nonce = std::string(words[1]), .hint = std::string(words[2])};
  }
  if (words.size() != 4 || words[0] != "key" || words[2].empty()) return std::nullopt;
  return Token::Identity{std::string(words[1]), std::string(words[2]), "", std::string(words[3])};
}

Result<policy::Rule> parse_caveat_rule(std::string_view text) {
  EGRET_ASSIGN(auto rule, policy::Rule::parse(text, policy::Effect::grant));
  if (rule.carriage() != policy::Carriage::http) return error("a token is of no use in a tunnel");
  return rule;
}

Status add_to_scope(std::string_view caveat, Scope& scope) {
  const auto words = split(caveat, '\t');
  if (words[0] == "allow" && words.size() > 1) {
    policy::RuleSet& rules = scope.rule_sets.emplace_back(policy::Effect::grant);
    for (const std::string_view text : std::span(words).subspan(1)) {
      EGRET_ASSIGN(auto rule, parse_caveat_rule(text));
      rules.add(std::move(rule));
    }
    return {};
  }
  const auto seconds = words.size() == 2 ? parse_number<std::int64_t>(words[1]) : std::nullopt;
  if (!seconds || (words[0] != "expires" && words[0] != "not-before")) {
    return error("it has a caveat that this version of egret does not know");
  }
  const Moment moment{std::chrono::seconds(*seconds)};
  if (words[0] == "expires") scope.expires = std::min(scope.expires, moment);
  if (words[0] == "not-before") scope.not_before = std::max(scope.not_before, moment);
  return {};
}

}  // namespace

bool Scope::allows(const policy::Query& query) const {
  return std::ranges::all_of(
      rule_sets, [&query](const policy::RuleSet& rules) { return rules.match(query) != nullptr; });
}

Token Token::start(const Secret& root_key, Identity identity) {
  identity.nonce = random_hex(token_nonce_digits);
  Token token;
  token.lines_ = {
      identity.hint.empty()
          ? fmt::format("key\t{}\t{}\t{}", identity.nonce, identity.credential, identity.agent)
          : fmt::format("phantom\t{}\t{}", identity.nonce, identity.hint)};
  token.signature_ = hmac_sha256(root_key, token.lines_.front());
  token.identity_ = std::move(identity);
  return token;
}

Token Token::mint(const Secret& key, std::string_view credential, std::string_view agent) {
  return start(key, {.credential = std::string(credential), .agent = std::string(agent)});
}

Result<Token> Token::from_phantom(std::string_view phantom) {
  if (phantom.size() < shortest_root_phantom) {
    return error("a phantom of under {} characters could be guessed from a token",
                 shortest_root_phantom);
  }
  return start(Secret(phantom), {.hint = hint_of(phantom)});
}

std::string Token::hint_of(std::string_view phantom) {
  return sha256(phantom).hex().substr(0, hint_digits);
}

std::size_t Token::size_at_start(std::string_view text) {
  const auto fits = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  return static_cast<std::size_t>(std::ranges::find_if_not(text, fits) - text.begin());
}

Result<Token> Token::parse(std::string_view text) {
  const Error flaw = error("it is not a token, or has been altered");
  if (!text.starts_with(prefix) || text.size() > max_size) return flaw;
  const auto bytes = from_base64url(text.substr(prefix.size()));
  Token token;
  if (!bytes || bytes->size() <= token.signature_.bytes.size()) return flaw;
  const std::size_t body = bytes->size() - token.signature_.bytes.size();
  bytes->copy(token.signature_.bytes.data(), token.signature_.bytes.size(), body);
  for (const std::string_view line : split(std::string_view(*bytes).substr(0, body), '\n')) {
    token.lines_.emplace_back(line);
  }
  auto identity = parse_identity(token.lines_.front());
  if (!identity) return flaw;
  token.identity_ = std::move(*identity);
  return token;
}

void Token::add_caveat(std::string caveat) {
  signature_ = next_link(signature_, caveat);
  lines_.push_back(std::move(caveat));
}

Result<Token> Token::narrowed(const Narrowing& narrowing) const {
  Token token = *this;
  std::string rules = "allow";
  for (const std::string& text : narrowing.rules) {
    EGRET_ASSIGN(const auto rule, parse_caveat_rule(text));
    rules += '\t' + rule.text();
  }
  if (!narrowing.rules.empty()) token.add_caveat(std::move(rules));
  for (const auto& [name, moment] :
       {std::pair{"not-before", narrowing.not_before}, {"expires", narrowing.expires}}) {
    if (moment) token.add_caveat(fmt::format("{}\t{}", name, moment->time_since_epoch().count()));
  }
  if (token.text().size() > max_size) {
    return error("the token would be over the limit of {} characters; use fewer rules", max_size);
  }
  return token;
}

std::string Token::text() const {
  return std::string(prefix) +
         to_base64url(fmt::format("{}{}", fmt::join(lines_, "\n"), signature_.view()));
}

Result<Scope> Token::scope() const {
  Scope scope;
  for (const std::string& caveat : std::span(lines_).subspan(1)) {
    EGRET_TRY(add_to_scope(caveat, scope));
  }
  return scope;
}

std::string Token::fingerprint() const { return fingerprint_of(signature_); }

std::optional<std::vector<std::string>> Token::lineage(const Secret& root_key) const {
  Digest link = hmac_sha256(root_key, lines_.front());
  std::vector<std::string> fingerprints{fingerprint_of(link)};
  for (const std::string& caveat : std::span(lines_).subspan(1)) {
    link = next_link(link, caveat);
    fingerprints.push_back(fingerprint_of(link));
  }
  if (!equal_in_constant_time(link.view(), signature_.view())) return std::nullopt;
  return fingerprints;
}

}  // namespace egret::vault
