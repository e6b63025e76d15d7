#include "cli/live/live_client.h"

#include <algorithm>

#include "base/text.h"
#include "cli/policy_set.h"
#include "control/registry.h"

namespace egret::cli {
namespace {

Result<ClientSetup> client_from_message(const std::string& agent, const control::Message& message) {
  if (const auto errors = message.texts("errors"); !errors.empty())
    return Error{printable(errors.front())};
  EGRET_ASSIGN(Destination proxy, Destination::parse(Scheme::http, message.text("proxy")));
  ClientSetup client{.agent = agent, .proxy = std::move(proxy)};
  if (!message.text("key_file").empty()) client.key_file = message.text("key_file");
  for (const std::string& pair : message.texts("phantoms")) {
    client.phantoms.variables[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
  }
  return client;
}

// The policy files that the caller means. None means any.
Result<std::vector<Path>> policies_meant(const Globals& globals, bool agent_named) {
  if (globals.policy_file) return policy_paths(globals);
  if (agent_named) return std::vector<Path>();
  EGRET_ASSIGN(const auto nearest_policy, find_policy(globals));
  return nearest_policy ? std::vector{*nearest_policy} : std::vector<Path>();
}

}  // namespace

control::Message client_as_message(const ClientSetup& client) {
  std::vector<std::string> phantoms;
  for (const auto& [name, phantom] : client.phantoms.variables)
    phantoms.push_back(fmt::format("{}={}", name, phantom));
  control::Message message;
  message.set("proxy", client.proxy.authority());
  message.set("key_file", client.key_file.value_or("").native());
  message.set("phantoms", std::move(phantoms));
  return message;
}

Result<std::optional<ClientSetup>> client_of_live_serve(const Globals& globals,
                                                        const std::optional<std::string>& agent,
                                                        const Path& state_folder) {
  EGRET_ASSIGN(const auto runs, control::live_runs(state_folder));
  EGRET_ASSIGN(const auto files, policies_meant(globals, agent.has_value()));
  std::map<std::string, const control::LiveRun*> found;  // By agent.
  for (const control::LiveRun& run : runs) {
    if (run.command != "serve" || run.agents.size() != run.policies.size()) continue;
    for (std::size_t i = 0; i < run.agents.size(); ++i) {
      const auto is_its_policy = [&](const Path& file) {
        return is_same_file(file, run.policies[i]);
      };
      if (agent.value_or(run.agents[i]) != run.agents[i]) continue;
      if (files.empty() || std::ranges::any_of(files, is_its_policy))
        found.emplace(run.agents[i], &run);
    }
  }
  if (found.empty() || (!agent && files.size() > 1)) return std::nullopt;
  if (found.size() > 1) {
    std::vector<std::string> names;
    names.reserve(found.size());
    for (const auto& entry : found) names.push_back(printable(entry.first));
    return error("name one of these with --agent: {}", fmt::join(names, ", "));
  }
  const auto& [name, run] = *found.begin();
  control::Message request;
  request.set("command", "client");
  request.set("agent", name);
  const auto answer = control::ask(state_folder, *run, request);
  auto client = answer ? client_from_message(name, *answer) : answer.error();
  if (!client) return error("run {}: {}", printable(run->id), client.error().message);
  return std::move(*client);
}

}  // namespace egret::cli
