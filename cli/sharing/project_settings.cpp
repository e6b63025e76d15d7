#include "cli/sharing/project_settings.h"

#include <algorithm>

#include "base/text.h"

namespace egret::cli {
namespace {

// `sandbox.read` is the key `read` under `sandbox`.
config::Node setting_at(config::Node node, std::string_view key) {
  for (const std::string_view step : split(key, '.')) node = node[step];
  return node;
}

bool has_same_mappings(const policy::Upstream& own, const policy::Upstream& base) {
  return std::ranges::all_of(own.hosts, [&base](const auto& host) {
    const auto known = base.hosts.find(host.first);
    return known != base.hosts.end() && std::ranges::includes(known->second, host.second);
  });
}

bool has_same_ranges(const policy::Upstream& own, const policy::Upstream& base) {
  return std::ranges::all_of(own.allow_cidrs, [&base](const Cidr& range) {
    return std::ranges::count(base.allow_cidrs, range.text(), &Cidr::text) > 0;
  });
}

bool runs_a_command(const vault::CredentialSpec& spec) {
  constexpr auto command = vault::Source::Kind::command;
  const auto& secret = spec.mint.client_secret;
  return spec.source.kind == command || (secret && secret->kind == command);
}

// Where the project uses `key`, or nothing. To repeat what the base itself sets is no use of it.
config::Node use_of_setting(std::string_view key, const PolicyFile& project,
                            const PolicyFile& base) {
  if (key == "credentials.command") {
    const auto spec = std::ranges::find_if(project.credentials, runs_a_command);
    return spec != project.credentials.end() ? project.document["credentials"][spec->name]
                                             : config::Node();
  }
  config::Node node = setting_at(project.document, key);
  const policy::Upstream& own = project.policy.upstream;
  const bool is_idle =
      key == "upstream.hosts"         ? has_same_mappings(own, base.policy.upstream)
      : key == "upstream.allow_cidrs" ? has_same_ranges(own, base.policy.upstream)
      : key == "upstream.ca_file"     ? project.upstream_ca == base.upstream_ca
      : key == "upstream.proxy"       ? node.outline() == setting_at(base.document, key).outline()
      : key == "sandbox.nested"
          ? !project.sandbox.nested
          : node.items()->empty() || (node.is_blank() && !key.starts_with("sandbox."));
  return is_idle ? config::Node() : node;
}

}  // namespace

Result<std::set<std::string_view>> read_project_settings(const PolicyFile& base) {
  const std::initializer_list<std::string_view> keys{"upstream.hosts",
                                                     "upstream.allow_cidrs",
                                                     "upstream.proxy",
                                                     "upstream.ca_file",
                                                     "tunnels",
                                                     "sandbox.host_ports",
                                                     "sandbox.publish",
                                                     "sandbox.nested",
                                                     "sandbox.read",
                                                     "sandbox.write",
                                                     "sandbox.dotfiles",
                                                     "sandbox.workspace",
                                                     "sandbox.env_passthrough",
                                                     "sandbox.runtime",
                                                     "sandbox.build",
                                                     "credentials.command",
                                                     "alerts",
                                                     "approval.ntfy",
                                                     "fleet"};
  const config::Node section = base.document["project_settings"];
  EGRET_TRY(section.expect_keys(keys));
  if (section.is_map()) {
    EGRET_ASSIGN(const auto entries, section.entries());
    for (const config::Entry& entry : entries) {
      if (entry.value.is_blank()) return entry.key.error("this has no value; write allow or deny");
    }
  }

  // A ceiling that lists tunnels says itself which there may be.
  const auto is_tunnel = [](const policy::Rule& rule) {
    return rule.carriage() != policy::Carriage::http;
  };
  const bool lists_tunnels = std::ranges::any_of(base.policy.allow.rules(), is_tunnel);
  std::set<std::string_view> denied;
  for (const std::string_view key : keys) {
    const bool is_uninspected = key == "tunnels" || key == "sandbox.host_ports";
    std::string_view word =
        key.starts_with("upstream.") || (is_uninspected && !lists_tunnels) ? "deny" : "allow";
    if (!section[key].is_blank()) {
      EGRET_ASSIGN(word, section[key].one_of({"allow", "deny"}));
    }
    if (word == "deny") denied.insert(key);
  }
  return denied;
}

Status check_project_settings(const BasePolicy& base, const PolicyFile& project) {
  for (const std::string_view key : base.denied_keys) {
    const config::Node use = use_of_setting(key, project, base.file);
    if (use.present()) return denied_by_base(base, key, use.position());
  }
  return {};
}

Error denied_by_base(const BasePolicy& base, std::string_view key, std::string_view position) {
  return error(
      "{0}: the base policy, {1}, does not allow `{2}`; remove this, or ask its administrator for "
      "`{2}: allow` under `project_settings`",
      position, base.name(), key);
}

}  // namespace egret::cli
