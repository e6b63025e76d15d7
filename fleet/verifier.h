#pragma once

#include <span>

#include "audit/verifier.h"
#include "fleet/key.h"
#include "fleet/log_copy.h"

namespace egret::fleet {

// Checks every chain as the database has it now, and holds it against what `copy` has kept from
// earlier. With `keys`, each must be signed by a gateway that had one. Of `options`, the keys and
// the progress count.
Status verify(Headquarters& fleet, LogCopy& copy, std::span<const Key> keys,
              const audit::ReportVisitor& report, const audit::VerifyOptions& options);

}  // namespace egret::fleet
