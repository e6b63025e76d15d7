#include "proxy/stage/phantom_index.h"

#include <cstring>

#include "base/text.h"
#include "vault/phantom.h"
#include "vault/token_book.h"

namespace egret::proxy {
namespace {

std::uint64_t tail_of(std::string_view text) {
  std::uint64_t tail = 0;
  std::memcpy(&tail, text.data() + text.size() - sizeof tail, sizeof tail);
  return tail;
}

bool may_be_in_word(char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; }

}  // namespace

std::size_t PhantomIndex::filter_slot(Tail tail) {
  constexpr Tail golden_ratio = 0x9E3779B97F4A7C15;
  return (tail * golden_ratio) >> (64 - filter_bits);
}

PhantomIndex::PhantomIndex(std::span<const vault::Credential> credentials, std::string agent)
    : agent_(std::move(agent)), credentials_(credentials) {
  for (const vault::Credential& credential : credentials) {
    for (const vault::Role role : credential.roles())
      add({credential.phantom_of(role), &credential, role});
    for (const std::string& former : credential.former_phantoms) add({former, &credential});
  }
}

void PhantomIndex::add(Known known) {
  if (known.role == vault::Role::main)
    by_hint_.emplace(vault::Token::hint_of(known.phantom), known);
  if (known.credential->spec.is_minted()) {
    known.phantom.remove_prefix(known.phantom.size() - vault::phantom_core_size);
  }
  shortest_ = std::min(shortest_, known.phantom.size());
  if (known.phantom.size() < sizeof(Tail)) return shorter_than_a_tail_.push_back(known);
  filter_.set(filter_slot(tail_of(known.phantom)));
  by_tail_.emplace(tail_of(known.phantom), known);
}

std::vector<PhantomIndex::Match> PhantomIndex::find_all(std::string_view text) const {
  using vault::Token;
  std::vector<Match> matches;
  std::size_t start = 0;  // Of the text that no match has used.
  for (std::size_t at = 0; (at = text.find(Token::prefix, at)) != std::string_view::npos;) {
    Match match{at, at + Token::size_at_start(text.substr(at))};
    identify_token(text.substr(at, match.end - at), match);
    // Within a longer word, such as someone's JWT, the prefix may be chance.
    if (match.credential != nullptr || at == 0 || !may_be_in_word(text[at - 1])) {
      find_phantoms(text.substr(0, at), start, matches);
      matches.push_back(match);
      start = match.end;
    }
    at = match.end;
  }
  find_phantoms(text, start, matches);
  return matches;
}

void PhantomIndex::find_phantoms(std::string_view text, std::size_t start,
                                 std::vector<Match>& matches) const {
  const auto try_at = [&](std::size_t end, const Known& known) {
    if (!text.substr(start, end - start).ends_with(known.phantom)) return;
    std::size_t offset = end - known.phantom.size();
    while (known.credential->spec.is_minted() && offset > start && may_be_in_word(text[offset - 1]))
      --offset;
    matches.push_back({offset, end, known.credential, known.role});
    start = end;
  };
  for (std::size_t end = start + shortest_; end <= text.size(); ++end) {
    if (end >= sizeof(Tail)) {
      const Tail tail = tail_of({text.data(), end});
      if (filter_[filter_slot(tail)]) {
        const auto range = by_tail_.equal_range(tail);
        for (auto entry = range.first; entry != range.second; ++entry) try_at(end, entry->second);
      }
    }
    for (const Known& known : shorter_than_a_tail_) try_at(end, known);
  }
}

void PhantomIndex::identify_token(std::string_view text, Match& match) const {
  const auto token = vault::Token::parse(text);
  if (!token) return;
  const auto try_key = [&](const vault::Credential& credential, const Secret& key) {
    const auto lineage = token->lineage(key);
    auto scope = lineage ? token->scope() : Error();
    if (!scope) return;
    match.credential = &credential;
    match.token = std::make_shared<const Scoped>(
        Scoped{std::move(*scope), credential.tokens->revokes_any(*lineage)});
  };
  const vault::Token::Identity& identity = token->identity();
  if (const auto* named = vault::credential_named(credentials_, identity.credential)) {
    if (identity.agent.empty() || identity.agent == agent_) try_key(*named, named->tokens->key());
  }
  const auto range = by_hint_.equal_range(identity.hint);
  for (auto entry = range.first; entry != range.second; ++entry) {
    try_key(*entry->second.credential, Secret(entry->second.phantom));
  }
}

}  // namespace egret::proxy
