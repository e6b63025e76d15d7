#include "cli/environment/build_policy.h"

#include <array>
#include <set>

#include "base/duration.h"
#include "cli/console.h"
#include "cli/preset_mirrors.h"
#include "cli/run/live_run.h"
#include "cli/sharing/narrowing.h"
#include "policy/mirror.h"
#include "sandbox-launcher/environment/furnishing.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

constexpr std::string_view installer_inside = "/run/egret-installer/micromamba";
constexpr std::chrono::minutes install_timeout{30};

constexpr std::array default_build_presets{"pypi", "npm", "cargo", "go"};

// An image may have other sources than the host.
constexpr std::array default_image_sources{"archive.ubuntu.com", "security.ubuntu.com",
                                           "ports.ubuntu.com", "dl-cdn.alpinelinux.org"};

// Its name gives it phantoms and counts of its own.
Result<PolicyFile> bare_policy_for_making(const Needs& needs, std::chrono::seconds timeout) {
  const PolicyFile& project = needs.policy;
  PolicyFile file{.path = project.path,
                  .discovered = project.discovered,
                  .digest = project.digest,
                  .agent = project.agent + ".build",
                  .audit = project.audit,
                  .fleet = project.fleet,
                  .files = project.files,
                  .snapshot = project.snapshot};
  EGRET_ASSIGN(const config::Node limits,
               config::parse_document("max_duration: " + duration_text(timeout), "/", "timeout"));
  EGRET_ASSIGN(file.policy.limits, policy::Limits::read(limits));
  file.policy.upstream = project.policy.upstream;
  file.policy.approval_server = project.policy.approval_server;
  // Until the mirrors are found, since these say where an agent can write.
  file.sandbox.workspace = project.sandbox.workspace;
  file.sandbox.writable = project.sandbox.writable;
  file.sandbox.backend = project.sandbox.backend;
  if (needs.plan.in_container()) file.sandbox.image = project.sandbox.image;
  return file;
}

// What the project's presets keep from the agent must not reach it by way of a build.
Status hide_client_settings(PolicyFile& file, const Needs& needs) {
  EGRET_ASSIGN(const auto host, operator_beside(needs.policy, needs.options.workspace));
  std::set<Path> paths;
  for (const policy::Preset& preset : needs.policy.policy.presets) {
    if (!preset.takes_mirrors()) continue;
    EGRET_ASSIGN(const mirrors::Findings found, mirrors::find_mirrors(preset.name, host));
    paths.insert(found.secret_files.begin(), found.secret_files.end());
    for (const auto& client : found.files)
      paths.insert(client.replaces.begin(), client.replaces.end());
  }
  for (const mirrors::Findings& found : file.mirrors) {
    for (const auto& client : found.files) {
      for (const Path& replaced : client.replaces) paths.erase(replaced);
    }
  }
  std::ranges::copy(paths, std::back_inserter(file.sandbox.hidden));
  return {};
}

// What it takes from the project has had the bases applied already.
Status complete_policy_for_making(PolicyFile& file, const Needs& needs) {
  const PolicyFile& project = needs.policy;
  const policy::Upstream upstream = file.policy.upstream;
  EGRET_TRY(apply_bases(file, project.bases));
  file.policy.upstream = upstream;
  file.policy.dlp = project.policy.dlp;
  file.upstream_ca = project.upstream_ca;
  file.sandbox.hidden = project.sandbox.hidden;
  EGRET_TRY(add_run_options(file, needs.options));
  file.sandbox.writable.clear();
  return hide_client_settings(file, needs);
}

// It stays out of `presets`, where its mirrors would be sought again.
Status allow_found_registry(PolicyFile& file, std::string_view name, mirrors::Findings found) {
  EGRET_ASSIGN(const policy::Preset preset, policy::Preset::named(name));
  for (const policy::Rule& rule : preset.rules) file.policy.allow.add(rule);
  EGRET_TRY(policy::add_mirrors(file.policy, preset, found.mirrors, found.replace_public));
  for (const auto& warning : found.warnings) say("warning: preset {}: {}", name, warning);
  file.mirrors.push_back(std::move(found));
  return {};
}

// Nobody asked for these by name, so a client that is set up wrongly only loses its registry.
Status allow_default_registries(PolicyFile& file, const Needs& needs) {
  EGRET_ASSIGN(const auto host, operator_beside(needs.policy, needs.options.workspace));
  for (const std::string_view name : default_build_presets) {
    auto found = mirrors::find_mirrors(name, host);
    if (found) {
      EGRET_TRY(allow_found_registry(file, name, std::move(*found)));
    } else {
      say("warning: the build goes without the preset {}: {}", name, found.error().message);
    }
  }
  if (!needs.plan.in_container()) return {};
  if (auto found = mirrors::find_mirrors("apt", host)) {
    found->variables.clear();  // The image keeps its own list of sources.
    found->files.clear();
    EGRET_TRY(allow_found_registry(file, "apt", std::move(*found)));
  }
  for (const char* source : default_image_sources) {
    for (const char* scheme : {"http", "https"})
      EGRET_TRY(file.policy.allow_typed(fmt::format("GET {}://{}", scheme, source)));
  }
  return {};
}

// The layer's first write also shows whether the engine keeps any.
std::string layer_prologue(bool has_runtime) {
  std::string script = "umask 022; echo 1 >/.egret-layer\n";
  if (has_runtime) {
    script += fmt::format("mkdir -p {1}; cp -RPp {0}/. {1}\n", sandbox::runtime_source_folder,
                          sandbox::environment_folder);
  }
  return script + R"(exec /bin/sh -ec "$1" build)";
}

}  // namespace

Result<PolicyFile> policy_to_install(const Needs& needs) {
  EGRET_ASSIGN(const auto host, operator_beside(needs.policy, needs.options.workspace));
  const auto installer = host.find_program("micromamba");
  if (!installer) {
    return error(
        "sandbox.runtime needs micromamba, and PATH has none out of every agent's reach; install "
        "it in a folder such as /usr/local/bin");
  }
  EGRET_ASSIGN(PolicyFile file, bare_policy_for_making(needs, install_timeout));
  auto channel = mirrors::find_conda_forge(host);
  if (!channel) return error("cannot find conda-forge: {}", channel.error().message);
  const std::string settings = channel->variables["CONDARC"];
  EGRET_TRY(allow_found_registry(file, "conda", std::move(*channel)));
  EGRET_TRY(complete_policy_for_making(file, needs));
  file.sandbox.readable = {
      {sandbox::resolve(*installer).path, installer_inside, "sandbox.runtime"}};
  file.sandbox.env = {{"CONDA_PKGS_DIRS", Path(sandbox::environment_folder) / downloads_folder}};
  if (!needs.plan.in_container()) file.sandbox.env.emplace_back("PATH", "/usr/bin:/bin");
  file.command = {std::string(installer_inside),
                  "install",
                  "--yes",
                  "--rc-file",
                  settings,
                  "--prefix",
                  std::string(sandbox::environment_folder)};
  std::ranges::copy(needs.policy.sandbox.runtime, std::back_inserter(file.command));
  return file;
}

Result<PolicyFile> policy_to_build(const Needs& needs) {
  const PolicyFile& project = needs.policy;
  const sandbox::BuildRecipe& build = project.sandbox.build.value();
  EGRET_ASSIGN(PolicyFile file, bare_policy_for_making(needs, build.timeout));
  if (build.section.is_map()) EGRET_TRY(file.policy.add_rules(build.section));
  if (!build.section.is_map() || !build.section["allow"].present())
    EGRET_TRY(allow_default_registries(file, needs));
  for (const vault::CredentialSpec& credential : project.credentials) {
    if (std::ranges::count(build.credentials, credential.name) > 0)
      file.credentials.push_back(credential);
  }
  EGRET_TRY(complete_policy_for_making(file, needs));
  file.sandbox.readable = project.sandbox.readable;
  file.sandbox.env = build.env;
  file.command = {"/bin/sh", "-ec", build.script, "build"};
  if (needs.plan.in_container()) {
    file.command[2] = layer_prologue(!project.sandbox.runtime.empty());
    file.command.push_back(build.script);
  }
  return file;
}

}  // namespace egret::cli
