// Making a cache entry. The caller has the slot's turn. A failure leaves the cache as it was.
#pragma once

#include "cli/environment/needs.h"

namespace egret::cli {

Result<CacheEntry> install_runtime(const Needs& needs, const std::string& slot);

// `runtime` is null if the policy has none.
Status build_environment(const Needs& needs, const CacheEntry* runtime);

}  // namespace egret::cli
