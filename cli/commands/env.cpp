#include <algorithm>
#include <memory>

#include "base/environment.h"
#include "base/text.h"
#include "cli/client_setup.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live/live_agents.h"
#include "cli/live/live_client.h"
#include "cli/policy_set.h"
#include "tls-mitm/authority.h"

namespace egret::cli {
namespace {

struct EnvOptions {
  std::optional<std::string> agent;
  std::optional<std::string> proxy;
  std::optional<std::string> bundle;
  std::optional<std::string> format;
  bool json = false;
};

Result<VariableFormat> chosen_format(const EnvOptions& options) {
  const std::string word = options.format.value_or(options.json ? "json" : "shell");
  if (word == "json") return VariableFormat::json;
  if (options.json) return error("--json and --format {} disagree; keep one", printable(word));
  if (word == "shell") return VariableFormat::shell;
  if (word == "env-file") return VariableFormat::env_file;
  return error("--format: \"{}\" is unknown; use shell, env-file or json", printable(word));
}

// No error quotes the URL, which may have a password in it.
Result<Destination> parse_gateway_url(std::string_view url) {
  constexpr std::string_view scheme = "http://";
  if (istarts_with(url, scheme)) url.remove_prefix(scheme.size());
  if (url.ends_with('/')) url.remove_suffix(1);
  if (contains(url, "@")) {
    return error("--proxy: leave out the user and password; egret adds the agent's own");
  }
  const auto authority = AuthorityText::split(url);
  auto place = Destination::parse(Scheme::http, url);
  if (!authority || !authority->port || !place) {
    return error("--proxy takes http://HOST:PORT, such as http://egret:3128");
  }
  return place;
}

Result<const PolicyFile*> chosen_policy(const std::vector<PolicyFile>& policies,
                                        const std::optional<std::string>& agent) {
  std::vector<std::string> names;
  for (const PolicyFile& policy : policies) {
    if (agent ? policy.agent == *agent : policies.size() == 1) return &policy;
    names.push_back(printable(policy.agent));
  }
  if (!agent) return error("name one of these with --agent: {}", fmt::join(names, ", "));
  return error("no policy is for the agent \"{}\"; there is {}", printable(*agent),
               fmt::join(names, ", "));
}

// A phantom has its value's shape, so the values must be fetched.
Result<ClientSetup> client_from_policy(const Globals& globals, const EnvOptions& options,
                                       const Path& state) {
  EGRET_ASSIGN(const auto policies, load_trusted_policies(globals));
  EGRET_ASSIGN(const PolicyFile* policy, chosen_policy(policies, options.agent));
  PolicyFile file = *policy;
  EGRET_TRY(file.policy.upstream.proxies.adopt(variable));
  file.alerts = {};  // Nothing will be sent, so their secrets are not needed.
  LiveAgents agents(state, false);
  EGRET_TRY(agents.add(std::move(file)));
  return ClientSetup{policy->agent, proxy::delivery_to(*agents.entries().front().agent),
                     proxy_at({IpAddress::v4(0), sandbox::proxy_port}), policy->fleet_key_file()};
}

Result<Path> bundle_for_clients(const EnvOptions& options, const ClientSetup& client,
                                const Path& state) {
  if (options.bundle) return Path(*options.bundle);
  EGRET_ASSIGN(const Keyring keys, Keyring::open(state, client.key_file));
  EGRET_ASSIGN(const auto authority, keys.authority());
  return save_bundle(state, authority.certificate_pem());
}

Result<int> print_client_variables(const Globals& globals, const EnvOptions& options) {
  EGRET_ASSIGN(const VariableFormat format, chosen_format(options));
  std::optional<Destination> proxy;
  if (options.proxy) {
    EGRET_ASSIGN(proxy, parse_gateway_url(*options.proxy));
  }
  if (options.bundle && !options.bundle->starts_with('/')) {
    return error("--bundle takes an absolute path, such as /run/egret/ca-bundle.pem");
  }

  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(const auto live, client_of_live_serve(globals, options.agent, state));
  EGRET_ASSIGN(ClientSetup client, live ? *live : client_from_policy(globals, options, state));
  if (proxy) client.proxy = *proxy;
  EGRET_ASSIGN(const Path bundle, bundle_for_clients(options, client, state));
  EGRET_ASSIGN(const auto variables, client_variables(client, state, bundle));
  EGRET_ASSIGN(const std::string text, format_variables(variables, format));
  print_line(trim(text));
  return exit_success;
}

}  // namespace

Command env_command() {
  const auto options = std::make_shared<EnvOptions>();
  return {
      .name = "env",
      .summary = "Print the variables that a client of `serve` needs",
      .parameters = {{"--agent", &options->agent, "Which agent, if there are several", "NAME"},
                     {"--proxy", &options->proxy, "Where the client reaches the gateway", "URL"},
                     {"--bundle", &options->bundle, "Where the client finds the CA bundle", "PATH"},
                     {"--format",
                      &options->format,
                      "shell (the default), env-file or json",
                      "FORMAT",
                      {"shell", "env-file", "json"}},
                     {"--json", &options->json, "Print one JSON object, from name to value"}},
      .run =
          [options](const Globals& globals) { return print_client_variables(globals, *options); },
      .many_policies = true};
}

}  // namespace egret::cli
