#include "cli/run/planning.h"

#include <algorithm>

#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/review/store.h"
#include "cli/run/command_gate.h"
#include "cli/sharing/base_policy.h"
#include "cli/trust/store.h"
#include "sandbox-launcher/docker/image.h"

namespace egret::cli {
namespace {

void print_rules(const policy::Policy& policy) {
  print("{}:", policy.is_base ? "Rules of the base policy, which must allow it too" : "Rules");
  using policy::Verdict;
  for (const Verdict verdict : {Verdict::deny, Verdict::ask, Verdict::allow}) {
    for (const policy::Rule* rule : policy.listed(verdict)) {
      const auto from = rule->preset().empty() ? "" : fmt::format("  (preset {})", rule->preset());
      print("  {:<7}{}{}", name_of(verdict), printable(rule->text()), from);
    }
  }
  if (policy.mode == policy::Mode::defer) return;
  const policy::Decision unmatched = policy.decide_by_mode();
  print("  {:<7}everything else{}", name_of(unmatched.verdict),
        unmatched.is_observed ? ", and mark it" : "");
}

void print_limits(const policy::Policy& policy) {
  const policy::Limits& limits = policy.limits;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view name, const std::optional<policy::Cap>& cap) {
    if (cap)
      lines.push_back(
          fmt::format("{}: {}, then {}", name, cap->text, limits.kills ? "kill" : "deny"));
  };
  add("max_duration", limits.duration);
  for (const policy::Measure measure : policy::measures) {
    for (const policy::Cap& cap : limits.caps_on(measure)) add(name_of(measure), cap);
  }
  add("max_memory", limits.memory);
  add("max_pids", limits.pids);
  for (const policy::Rate& rate : policy.rates)
    lines.push_back(fmt::format("rate: {} for {}", rate.cap.text, rate.subject));
  if (!lines.empty()) print("Limits:");
  for (const std::string& line : lines) print("  {}", printable(line));
}

sandbox::Bounds bounds_of(const policy::Limits& limits) {
  return {limits.memory ? limits.memory->amount : 0, limits.pids ? limits.pids->amount : 0,
          limits.kills};
}

void print_credentials(const std::vector<vault::CredentialSpec>& credentials) {
  print("Credentials:");
  if (credentials.empty()) print("  none");
  for (const vault::CredentialSpec& credential : credentials) {
    print("  {}, from {}", credential.name, printable(credential.source.text()));
    for (const auto& rule : credential.hosts.rules()) print("    for {}", printable(rule.text()));
    for (const auto& file : credential.files) print("    in ~/{}", printable(file.first.native()));
  }
}

Result<sandbox::PlaceHistory> place_history(const Path& state_folder) {
  // `--plan` makes no state folder.
  if (::access(state_folder.c_str(), F_OK) != 0 && errno == ENOENT) return sandbox::PlaceHistory{};
  EGRET_ASSIGN(const auto store, trust::Store::open());
  EGRET_ASSIGN(auto history, store.history());
  return sandbox::PlaceHistory(
      [writes = std::move(history)](const Path& link) { return writes.places_that_held(link); });
}

// The operator's own, if it is one of the system's: others may not exist in the sandbox.
std::vector<std::string> interactive_shell(sandbox::Backend backend) {
  if (backend != sandbox::Backend::netns) {
    return {"/bin/sh", "-c", "command -v bash >/dev/null && exec bash; exec /bin/sh"};
  }
  const std::string own = variable("SHELL").value_or("");
  const bool in_system = own.starts_with("/bin/") || own.starts_with("/usr/");
  if (in_system && ::access(own.c_str(), X_OK) == 0) return {own};
  return {::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh"};
}

Status choose_backend(sandbox::PlanRequest& request, const RunOptions& options) {
  sandbox::Settings& settings = request.settings;
  if (options.backend) settings.backend = sandbox::backend_named(*options.backend);
  if (options.image) settings.image = *options.image;
  const sandbox::Backend backend = settings.backend.value_or(sandbox::Backend::netns);
  if (options.shell) request.command = interactive_shell(backend);
  if (backend == sandbox::Backend::netns) {
    return options.image ? error("--image needs --backend docker or gvisor") : Status{};
  }
  if (settings.image.empty()) {
    return error("the {} backend needs an image; name one with sandbox.image or --image",
                 name_of(backend));
  }
  if (options.environment.image) {
    request.image = *options.environment.image;
    return {};
  }
  auto image = sandbox::docker::find_image(backend, settings.image);
  if (!image && !options.plan) return image.error();
  if (!image) say("warning: the image's variables are left out: {}", image.error().message);
  request.image = image ? std::move(*image) : sandbox::Image{.name = settings.image};
  return {};
}

}  // namespace

Result<sandbox::PlanRequest> plan_request(const PolicyFile& policy, const RunOptions& options,
                                          const Path& state_folder) {
  sandbox::PlanRequest request{
      .settings = policy.sandbox,
      .environment = options.environment.use,
      .bounds = bounds_of(policy.policy.limits),
      .command = options.command.empty() ? policy.command : options.command,
      .policy_file = policy.path,
      .policy_discovered = policy.discovered,
      .state_folder = state_folder,
      .protected_files = policy.files,
      .secret_files = vault_password_files(),
  };
  std::ranges::copy(options.environment.secret_files, std::back_inserter(request.secret_files));
  request.secret_variables = options.environment.secret_variables;
  EGRET_TRY(choose_backend(request, options));
  EGRET_TRY(check_command_gate(policy.commands,
                               request.settings.backend.value_or(sandbox::Backend::netns)));
  EGRET_ASSIGN(request.places_that_held, place_history(state_folder));
  if (options.workspace) {
    std::error_code failure;
    request.workspace_flag = std::filesystem::absolute(*options.workspace, failure);
    if (failure) return error("-w: \"{}\" is not a folder", printable(*options.workspace));
  }
  std::vector<vault::CredentialSpec> secrets = policy.alerts.secrets();
  std::ranges::copy(policy.credentials, std::back_inserter(secrets));
  if (policy.fleet && policy.fleet->source) secrets.push_back(*policy.fleet->source);
  if (const auto key_file = policy.fleet_key_file()) request.secret_files.push_back(*key_file);
  for (const vault::CredentialSpec& credential : secrets) {
    std::ranges::copy(credential.secret_variables(), std::back_inserter(request.secret_variables));
    std::ranges::copy(credential.secret_files(), std::back_inserter(request.secret_files));
    for (const auto& variable : credential.variables)
      request.secret_variables.push_back(variable.first);
  }
  for (const mirrors::Findings& found : policy.mirrors) {
    auto& env = request.settings.env;  // The policy's own come later, and win.
    env.insert(env.begin(), found.variables.begin(), found.variables.end());
    std::ranges::copy(found.files, std::back_inserter(request.client_files));
    std::ranges::copy(found.secret_files, std::back_inserter(request.secret_files));
  }
  return request;
}

Result<int> print_plan(const PolicyFile& policy, const RunOptions& options) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(sandbox::PlanRequest request, plan_request(policy, options, state));
  request.changes_folder = reviews_folder(state) / "RUN";
  for (const auto& credential : policy.credentials) {
    for (const auto& variable : credential.variables)
      request.phantoms[variable.first] = "(a phantom)";
  }
  EGRET_ASSIGN(const sandbox::SandboxPlan plan, sandbox::make_plan(request));
  for (const auto& warning : plan.warnings) say("warning: {}", warning);

  print("Agent: {}", printable(policy.agent));
  print("Policy: {}", policy.path ? printable(policy.path->string()) : "none");
  for (const auto& base : policy.bases) print("Base policy: {}", base->summary());
  if (!policy.sandbox.runtime.empty())
    print("Runtime: {}", fmt::to_string(fmt::join(policy.sandbox.runtime, " ")));
  if (policy.sandbox.build) print("Build: {}", printable(trim(policy.sandbox.build->script)));
  print("{}", trim(plan.describe()));
  for (const policy::Policy* layer = &policy.policy; layer != nullptr; layer = layer->base.get())
    print_rules(*layer);
  if (const std::string rules = policy.commands.describe(); !rules.empty()) print_line(trim(rules));
  print_limits(policy.policy);
  print_credentials(policy.credentials);
  return exit_success;
}

}  // namespace egret::cli
