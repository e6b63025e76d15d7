#include "proxy/stage/credential_hosts.h"

#include <algorithm>
#include <set>

namespace egret::proxy {

CredentialHosts::CredentialHosts(std::span<const vault::Credential> credentials) {
  for (const vault::Credential& credential : credentials) {
    if (credential.spec.allows_foreign) continue;
    std::set<std::string> hosts;
    for (const policy::Rule& rule : credential.spec.hosts.rules()) {
      hosts.insert(rule.host().exact().value_or(Host()).text());
    }
    if (hosts.contains("")) {
      with_wildcards_.push_back(&credential);
    } else {
      for (const std::string& host : hosts) by_host_.emplace(host, &credential);
    }
  }
}

// The scheme and port do not count: the same account can often be reached by another.
std::vector<const vault::Credential*> CredentialHosts::guarding(
    const Destination& destination) const {
  std::vector<const vault::Credential*> found;
  const auto range = by_host_.equal_range(destination.host.text());
  for (auto entry = range.first; entry != range.second; ++entry) found.push_back(entry->second);
  const auto names_it = [&destination](const policy::Rule& rule) {
    return rule.host().matches(destination.host);
  };
  for (const vault::Credential* credential : with_wildcards_) {
    if (std::ranges::any_of(credential->spec.hosts.rules(), names_it)) found.push_back(credential);
  }
  return found;
}

}  // namespace egret::proxy
