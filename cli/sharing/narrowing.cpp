#include "cli/sharing/narrowing.h"

#include <algorithm>

#include "cli/policy_reader.h"
#include "cli/sharing/project_settings.h"

namespace egret::cli {
namespace {

template <typename Item>
void append_all(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

// A rate's count goes by its subject, so `label` keeps a base's apart from a project's like one.
void narrow_rules(policy::Policy& own, const policy::Policy& base, std::string_view label) {
  for (const auto set : {&policy::Policy::quiet, &policy::Policy::hashed, &policy::Policy::kept}) {
    for (const policy::Rule& rule : (base.*set).rules()) (own.*set).add(rule);
  }
  for (policy::Rate rate : base.rates) {
    rate.subject += label;
    own.rates.push_back(std::move(rate));
  }
  own.limits.narrow_to(base.limits);
  own.dlp.narrow_to(base.dlp);

  auto decider = std::make_shared<policy::Policy>(base);
  decider->base = std::move(own.base);
  own.base = std::move(decider);
}

void narrow_the_rest(PolicyFile& own, const PolicyFile& base) {
  own.audit.sync = std::max(own.audit.sync, base.audit.sync);
  own.audit.rotate = std::min(own.audit.rotate, base.audit.rotate);
  own.commands.add_base(base.commands);
  append_all(own.sandbox.hidden, base.sandbox.hidden);
  // The project chooses its workspace, which need not be its policy's folder.
  for (const Path& entry : base.sandbox.hidden) {
    if (own.path && entry.is_relative())
      own.sandbox.hidden.push_back(own.path->parent_path() / entry);
  }
  if (!base.sandbox.hidden.empty()) own.sandbox_outline += base.sandbox_outline;
  append_all(own.files, base.files);
  append_all(own.warnings, base.warnings);
}

// The nearest layer wins, since it has been checked against those above it.
void adopt_upstreams(PolicyFile& own, const Bases& bases) {
  policy::Upstream& upstream = own.policy.upstream;
  bool has_proxy = own.document["upstream"]["proxy"].present();
  for (const auto& layer : Bases(bases.rbegin(), bases.rend())) {
    const PolicyFile& base = layer->file;
    for (const auto& [host, ports] : base.policy.upstream.hosts)
      upstream.hosts[host].insert(ports.begin(), ports.end());
    append_all(upstream.allow_cidrs, base.policy.upstream.allow_cidrs);
    if (!base.upstream_ca.empty()) own.upstream_ca += "\n" + base.upstream_ca;
    if (base.document["upstream"]["proxy"].present() && !std::exchange(has_proxy, true))
      upstream.proxies = base.policy.upstream.proxies;
  }
}

}  // namespace

Status apply_bases(PolicyFile& project, Bases bases) {
  if (bases.empty()) return {};
  for (const auto& base : bases) EGRET_TRY(check_project_settings(*base, project));
  const bool would_kill = project.policy.limits.kills;
  for (const auto& base : bases) {
    narrow_rules(project.policy, base->file.policy,
                 base == bases.front() ? " (base policy)" : " (second base policy)");
    narrow_the_rest(project, base->file);
    if (base->signers.empty()) continue;
    project.policy.seal = error(
        "{} demands a signed policy, so no rule can be added in this way; write it in the policy, "
        "and have that signed again",
        base->name());
  }
  if (project.policy.limits.kills != would_kill) {
    project.warnings.push_back(
        fmt::format("{}: under the base policy, a run that reaches a limit is killed all the same",
                    project.document["limits"]["on_limit"].position()));
  }
  adopt_upstreams(project, bases);
  project.bases = std::move(bases);
  return check_sections_together(project);
}

}  // namespace egret::cli
