// Domains and hosts on which anyone can have an account. The lists are of well-known ones only.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "policy/rule.h"

namespace egret::policy {

// Whether anyone can get a name below `domain`: a public suffix, or a hosting provider's.
bool is_shared_domain(std::string_view domain);

// Whether a path on this host can say whose account a request is for.
bool has_accounts_in_paths(const Host& host);

// How many of a path's first segments say whose account, and which project in it, a request is for.
// 0 unless has_accounts_in_paths().
std::size_t owner_segments(const Host& host, std::span<const std::string_view> segments);

// Whose accounts a write that the rule allows could land in.
enum class Recipients {
  named,      // Those that it names, as far as is known.
  key_owner,  // That of whoever's key the request carries.
  anyone,
};
Recipients recipients_of(const Rule& rule);

}  // namespace egret::policy
