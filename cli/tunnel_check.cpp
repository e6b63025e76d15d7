#include "cli/tunnel_check.h"

#include <algorithm>

#include "cli/sharing/project_settings.h"

namespace egret::cli {
namespace {

using policy::Carriage;
using policy::Rule;

std::string place_of(const Rule& rule) {
  return rule.position().empty() ? "--allow" : rule.position();
}

// A base's finer `allow` rule is no conflict: it does not let the tunnel through.
Status check_tunnel(const Rule& tunnel, const PolicyFile& file, bool of_base = false) {
  const auto conflict = [&tunnel](std::string_view what, const Rule& other) {
    return error(
        "{}: `{}` is not inspected, so it cannot share a host with {} (`{}`, at {}); "
        "remove one of the two",
        place_of(tunnel), tunnel.text(), what, other.text(), place_of(other));
  };
  for (const policy::RuleSet* rules : {&file.policy.allow, &file.policy.ask, &file.policy.deny}) {
    if (of_base && rules == &file.policy.allow) continue;
    for (const Rule& rule : rules->rules()) {
      const bool finer = !rule.methods().any() || !rule.path().any();
      if (finer && rule.host().overlaps(tunnel.host())) return conflict("a finer rule", rule);
    }
  }
  for (const policy::DeepRuleSet* rules :
       {&file.policy.deep_allow, &file.policy.deep_ask, &file.policy.deep_deny}) {
    for (const Rule& place : rules->places().rules()) {
      if (place.host().overlaps(tunnel.host())) return conflict("a finer rule", place);
    }
  }
  for (const vault::CredentialSpec& credential : file.credentials) {
    for (const Rule& rule : credential.hosts.rules()) {
      if (rule.host().overlaps(tunnel.host()))
        return conflict("credential " + credential.name, rule);
    }
  }
  return {};
}

bool is_for_host_port(const Rule& tunnel, const PolicyFile& file) {
  const auto& host = tunnel.host().exact();
  return host && host->address() == IpAddress::loopback() &&
         std::ranges::count(file.sandbox.host_ports, tunnel.port().value_or(0)) > 0;
}

Status check_tunnel_under_bases(const Rule& tunnel, const PolicyFile& file) {
  if (is_for_host_port(tunnel, file)) return {};
  for (const auto& base : file.bases) {
    if (base->denied_keys.contains("tunnels"))
      return denied_by_base(*base, "tunnels", place_of(tunnel));
    EGRET_TRY(check_tunnel(tunnel, base->file, true));
  }
  return {};
}

}  // namespace

Status check_tunnels(const PolicyFile& file) {
  for (const vault::CredentialSpec& credential : file.credentials) {
    for (const Rule& rule : credential.hosts.rules()) {
      if (rule.carriage() == Carriage::http) continue;
      return error("{}: a credential cannot be swapped in a tunnel; name the host alone",
                   place_of(rule));
    }
  }
  for (const Rule& rule : file.policy.allow.rules()) {
    if (rule.carriage() == Carriage::http) continue;
    EGRET_TRY(check_tunnel(rule, file));
    EGRET_TRY(check_tunnel_under_bases(rule, file));
  }
  return {};
}

}  // namespace egret::cli
