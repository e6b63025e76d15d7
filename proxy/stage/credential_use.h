// When a phantom or a token may stand for its credential, whatever is then done with that.
#pragma once

#include <optional>

#include "proxy/pipeline/denial.h"
#include "proxy/pipeline/request.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// Whether the request is over TLS and matches the credential's `hosts`, by each of its methods.
bool may_carry(const Request& request, const vault::Credential& credential);

// Nothing for a phantom, and for a token that is good for this request.
std::optional<Denial> objection_to_token(const Request& request, const PhantomIndex::Match& match);

// Nothing unless it has been revoked for this run, or its source has failed.
std::optional<Denial> objection_to_use(const Request& request, const vault::Credential& credential);

}  // namespace egret::proxy
