// What a logged denial means, and what would change it.
#pragma once

#include <string>
#include <string_view>

#include "audit/event.h"
#include "policy/policy.h"

namespace egret::cli {

struct DenialAdvice {
  std::string_view meaning;  // Empty for a reason that this version does not know.
  std::string_view remedy;
  std::string rule;  // The narrowest `allow` rule that would help, if one would.
};

// `policy` is the one that denied it, as it is now, or null. It knows what the log does not, such
// as which of a request's acts were refused.
DenialAdvice advice_on(const audit::Event& denial, const policy::Policy* policy);

}  // namespace egret::cli
