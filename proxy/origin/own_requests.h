#pragma once

#include <memory>

#include "policy/upstream.h"
#include "tls-mitm/connector.h"
#include "vault/web.h"

namespace egret::proxy {

// Sends the gateway's own requests, for tokens and secrets, the way that agents' go: through the
// same dialler, corporate proxy, host mappings and roots.
vault::Web make_web(policy::Upstream upstream, std::shared_ptr<const tls::ExtraRoots> roots);

}  // namespace egret::proxy
