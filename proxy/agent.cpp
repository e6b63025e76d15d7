#include "proxy/agent.h"

#include "proxy/stage/allowance.h"
#include "proxy/stage/approval.h"
#include "proxy/stage/aws_signing.h"
#include "proxy/stage/body_recording.h"
#include "proxy/stage/deep_rules.h"
#include "proxy/stage/foreign_cookies.h"
#include "proxy/stage/foreign_credentials.h"
#include "proxy/stage/git_push.h"
#include "proxy/stage/graphql_errors.h"
#include "proxy/stage/ignored_upgrade.h"
#include "proxy/stage/leak_check.h"
#include "proxy/stage/mcp_lists.h"
#include "proxy/stage/mcp_refusal.h"
#include "proxy/stage/method_override.h"
#include "proxy/stage/model_messages.h"
#include "proxy/stage/phantom_swap.h"
#include "proxy/stage/renewal.h"
#include "proxy/stage/response_scrub.h"
#include "proxy/stage/token_counting.h"
#include "proxy/stage/token_endpoint.h"

namespace egret::proxy {
namespace {

void add_oversight(const policy::Policy& policy, Stages& stages) {
  const bool is_limited = policy.limits.has_caps() || !policy.rates.empty();
  if (policy.may_ask()) {
    const auto approval = std::make_shared<Approval>();
    if (is_limited)
      stages.gates.push_back(std::make_shared<Allowance>(Allowance::Post::before_approval));
    stages.inspectors.push_back(approval);
    stages.gates.push_back(approval);
  }
  if (is_limited) {
    const auto allowance = std::make_shared<Allowance>(Allowance::Post::after_approval);
    stages.inspectors.push_back(allowance);
    stages.gates.push_back(allowance);
  }
}

// The stage list. Stages of one hook run in this order.
Stages make_stages(const Agent& agent) {
  const auto swap = std::make_shared<PhantomSwap>(agent.credentials, agent.phantoms);
  const auto keys = std::make_shared<ForeignCredentials>(agent.hosts, agent.phantoms);
  const auto cookies =
      std::make_shared<ForeignCookies>(agent.hosts, agent.phantoms, agent.memory->cookies);
  const auto scrub = std::make_shared<ResponseScrub>(agent.memory->values);
  const auto endpoint = std::make_shared<TokenEndpoint>(agent.credentials, agent.phantoms);
  const auto renewal = std::make_shared<Renewal>();
  const auto tokens = std::make_shared<TokenCounting>();
  Stages stages{
      .inspectors = {std::make_shared<MethodOverride>(), std::make_shared<DeepRules>(),
                     std::make_shared<GitPush>(), std::make_shared<ModelMessages>(), endpoint,
                     swap},
      .injectors = {swap},
      .filters = {tokens, std::make_shared<IgnoredUpgrade>(), renewal, scrub, cookies},
  };
  stages.inspectors.push_back(std::make_shared<GraphqlErrors>());
  // It checks the head before other stages change it, and signs it after.
  if (AwsSigning::is_needed(agent.credentials)) {
    const auto signing = std::make_shared<AwsSigning>(agent.phantoms);
    stages.inspectors.push_back(signing);
    stages.injectors.push_back(signing);
    stages.filters.push_back(signing);
  }
  const auto leaks = std::make_shared<LeakCheck>(agent.leaks);
  const auto lists = std::make_shared<McpLists>();
  stages.inspectors.insert(stages.inspectors.end(), {keys, cookies, scrub, leaks, tokens, lists,
                                                     std::make_shared<McpRefusal>()});
  if (agent.policy.dlp.looks_at_responses()) stages.filters.push_back(leaks);
  stages.filters.push_back(lists);
  if (!agent.policy.hashed.rules().empty()) {
    const auto recording = std::make_shared<BodyRecording>(agent.leaks);
    stages.inspectors.push_back(recording);
    stages.filters.push_back(recording);
  }
  add_oversight(agent.policy, stages);
  stages.gates.push_back(renewal);
  return stages;
}

}  // namespace

Agent::Agent(std::string called, policy::Policy rules, std::vector<vault::Credential> loaded,
             std::shared_ptr<const tls::ExtraRoots> trusted, std::shared_ptr<Oversight> overseen,
             const Agent* before)
    : name(std::move(called)),
      policy(std::move(rules)),
      credentials(std::move(loaded)),
      roots(std::move(trusted)),
      memory(before != nullptr ? before->memory : std::make_shared<Memory>()),
      oversight(std::move(overseen)),
      phantoms(credentials, name),
      hosts(credentials),
      leaks(policy.dlp, memory->values, phantoms),
      stages(make_stages(*this)) {
  memory->values.learn(credentials);
}

vault::Delivery delivery_to(const Agent& agent) {
  vault::Delivery delivery = vault::delivery_of(agent.credentials);
  for (const std::string& canary : agent.policy.dlp.canaries) {
    const std::string value = agent.policy.dlp.canary_value(canary);
    if (canary.starts_with("~/")) {
      delivery.files[canary.substr(2)] = value + "\n";
    } else {
      delivery.variables[canary] = value;
    }
  }
  return delivery;
}

}  // namespace egret::proxy
