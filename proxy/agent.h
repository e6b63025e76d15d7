#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "proxy/dlp/leak_finder.h"
#include "proxy/oversight/oversight.h"
#include "proxy/pipeline/stage.h"
#include "proxy/scrub/known_values.h"
#include "proxy/stage/cookie_jar.h"
#include "proxy/stage/credential_hosts.h"
#include "proxy/stage/phantom_index.h"
#include "vault/credential.h"
#include "vault/delivery.h"

namespace egret::tls {
class ExtraRoots;
}  // namespace egret::tls

namespace egret::proxy {

// What an agent's snapshots hand on to each other.
struct Memory {
  KnownValues values;
  CookieJar cookies;
  std::atomic<bool> has_used_token = false;  // A scoped one.
};

// An immutable snapshot of everything that applies to one agent's requests. A request keeps the
// snapshot that it began with.
struct Agent {
  // `before` is the snapshot that this one follows, or null.
  Agent(std::string called, policy::Policy rules, std::vector<vault::Credential> loaded,
        std::shared_ptr<const tls::ExtraRoots> trusted, std::shared_ptr<Oversight> overseen,
        const Agent* before);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  const std::string name;
  const policy::Policy policy;
  const std::vector<vault::Credential> credentials;
  const std::shared_ptr<const tls::ExtraRoots> roots;
  const std::shared_ptr<Memory> memory;
  const std::shared_ptr<Oversight> oversight;
  const PhantomIndex phantoms;
  const CredentialHosts hosts;
  const LeakFinder leaks;
  const Stages stages;
};

// Its phantoms, and its canaries.
vault::Delivery delivery_to(const Agent& agent);

}  // namespace egret::proxy
