#pragma once

#include <functional>
#include <memory>

#include "net/task.h"
#include "policy/upstream.h"
#include "tls-mitm/connector.h"
#include "vault/web.h"

namespace egret::proxy {

// Sends the gateway's own requests, for tokens and secrets, the way that agents' go: through the
// same dialler, corporate proxy, host mappings and roots.
vault::Web make_web(policy::Upstream upstream, std::shared_ptr<const tls::ExtraRoots> roots);

// The same as a task, with no time limit. With a `sink`, the body goes there as it comes, however
// long it is. `request` must outlive the task.
using BodySink = std::function<void(std::string_view)>;
net::Task<Result<vault::WebResponse>> fetch_own(const vault::WebRequest& request,
                                                policy::Upstream upstream,
                                                std::shared_ptr<const tls::ExtraRoots> roots,
                                                BodySink sink = {});

}  // namespace egret::proxy
