#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "policy/policy.h"
#include "proxy/codec/failure.h"

namespace egret::proxy {

// Why the gateway refuses something.
struct Denial {
  std::string_view reason;  // The word in `Egret-Denied` and in the log.
  std::string detail;       // The same for people: a clause, with no full stop.
  int status = 403;
  std::string rule;                                 // The rule that refuses it, if one does.
  std::string suggested_rule;                       // A rule that would allow it, if one would.
  std::optional<std::chrono::seconds> retry_after;  // When it might no longer be refused.

  // Whether trying again would get the same answer.
  bool is_lasting() const { return status < 500 && !retry_after; }
};

// For a decision to deny.
Denial denial_for(const policy::Decision& decision, const policy::Query& query);

// For a failure that is_over_share().
Denial over_share(const Failure& failure);

// For one that is_refusal().
Denial refusal_of(const Failure& failure);

Denial bad_request(std::string_view flaw);
Denial port_closed(const Host& host, std::uint16_t port);
Denial private_address(std::string_view what);
Denial credential_unavailable(std::string_view name);

}  // namespace egret::proxy
