#pragma once

#include "audit/verifier.h"
#include "fleet/key.h"
#include "fleet/log_copy.h"

namespace egret::fleet {

// Checks every chain as the database has it now, and holds it against what `copy` has kept from
// earlier. With `key`, each must be signed by a gateway that had that. Of `options`, the keys and
// the progress count.
Status verify(Headquarters& fleet, LogCopy& copy, const Key* key,
              const audit::ReportVisitor& report, const audit::VerifyOptions& options);

}  // namespace egret::fleet
