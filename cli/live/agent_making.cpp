// The part of LiveAgents that turns a policy into what the gateway enforces.

#include "base/crypto.h"
#include "cli/live/live_agents.h"
#include "proxy/origin/own_requests.h"

namespace egret::cli {

const std::shared_ptr<proxy::Oversight>& LiveAgents::oversight_of(const std::string& agent) {
  auto& oversight = oversights_[agent];
  if (oversight) return oversight;
  oversight = std::make_shared<proxy::Oversight>(agent, state_folder_, is_served_, news_,
                                                 member_ ? member_->link() : nullptr);
  if (member_) member_->adopt(agent, oversight);
  return oversight;
}

// The new limits are in force once nothing can fail any more.
Result<LiveAgents::Entry> LiveAgents::make_entry(PolicyFile file, const Entry* before) {
  EGRET_TRY(settle_on_fleet(file));
  auto roots = before != nullptr ? before->agent->roots : nullptr;
  if (before == nullptr || before->file.upstream_ca != file.upstream_ca) {
    EGRET_ASSIGN(auto loaded, operators_roots_.with(file.upstream_ca));
    roots = std::make_shared<const tls::ExtraRoots>(std::move(loaded));
  }
  proxy::Oversight& oversight = *oversight_of(file.agent);
  EGRET_TRY(oversight.spending.check(file.policy));
  EGRET_ASSIGN(control::Outlets outlets, open_outlets(file, roots));
  if (outlets.phone) file.policy.approval_server = outlets.phone->url.destination;
  EGRET_ASSIGN(auto agent, make_agent(file, std::move(roots), before));

  oversight.spending.adopt(file.policy.limits);
  oversight.has_policy_file = file.path.has_value();
  oversight.must_be_signed = file.policy.seal.has_value();
  return Entry{std::move(file), std::move(agent),
               std::make_shared<const control::Outlets>(std::move(outlets))};
}

Result<control::Outlets> LiveAgents::open_outlets(const PolicyFile& file,
                                                  std::shared_ptr<const tls::ExtraRoots> roots) {
  const auto fetch = [this](const vault::CredentialSpec& spec) -> Result<Secret> {
    const std::string source = spec.source.text() + spec.name;
    const auto kept = outlet_secrets_.find(source);
    EGRET_ASSIGN(
        Secret value,
        sources_.read_own(spec, {}, kept != outlet_secrets_.end() ? &kept->second : nullptr));
    outlet_secrets_[source] = Secret::locked(value.reveal());
    return value;
  };
  EGRET_ASSIGN(control::Outlets outlets, file.alerts.open(fetch));
  outlets.upstream = file.policy.upstream;
  outlets.roots = std::move(roots);
  return outlets;
}

Result<std::shared_ptr<const proxy::Agent>> LiveAgents::make_agent(
    const PolicyFile& file, std::shared_ptr<const tls::ExtraRoots> roots, const Entry* before) {
  std::span<const vault::Credential> earlier;
  if (before != nullptr) earlier = before->agent->credentials;
  fleet::StandingOrders orders = member_ ? member_->standing_orders() : fleet::StandingOrders();
  sources_.revoke_too(std::move(orders.tokens));
  EGRET_ASSIGN(auto credentials,
               sources_.load(file.credentials, file.agent,
                             proxy::make_web(file.policy.upstream, roots), earlier));
  for (vault::Credential& credential : credentials) {
    const std::pair whose(file.agent, credential.spec.name);
    credential.revoked = revoked_.contains(whose) || orders.credentials.contains(whose);
  }
  policy::Policy rules = file.policy;
  if (rules.dlp.needs_key()) {
    EGRET_ASSIGN(const Secret key, keys_.root_key());
    rules.dlp.key = std::make_shared<const Secret>(
        Secret::locked(hmac_sha256(key, "egret dlp 1," + file.agent).view()));
  }
  return std::make_shared<const proxy::Agent>(file.agent, std::move(rules), std::move(credentials),
                                              std::move(roots), oversight_of(file.agent),
                                              before != nullptr ? before->agent.get() : nullptr);
}

}  // namespace egret::cli
