#include "proxy/stage/credential_hosts.h"

#include <algorithm>

namespace egret::proxy {

CredentialHosts::CredentialHosts(std::span<const vault::Credential> credentials) {
  for (const vault::Credential& credential : credentials) {
    if (credential.spec.allows_foreign) continue;
    for (const policy::Rule& rule : credential.spec.hosts.rules()) {
      auto& bound = by_suffix_[std::string(rule.host().fixed_suffix())];
      if (bound.empty() || bound.back() != &credential) bound.push_back(&credential);
    }
  }
}

// The scheme and port do not count: the same account can often be reached by another.
std::vector<const vault::Credential*> CredentialHosts::guarding(
    const Destination& destination) const {
  std::vector<const vault::Credential*> found;
  for (std::string_view suffix = destination.host.text();;
       suffix = policy::without_first_label(suffix)) {
    if (const auto bound = by_suffix_.find(suffix); bound != by_suffix_.end()) {
      for (const vault::Credential* credential : bound->second) {
        if (credential->spec.hosts.names(destination.host) &&
            std::ranges::count(found, credential) == 0) {
          found.push_back(credential);
        }
      }
    }
    if (suffix.empty()) return found;
  }
}

}  // namespace egret::proxy
