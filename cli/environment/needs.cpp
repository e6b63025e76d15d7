#include "cli/environment/needs.h"

#include <sys/utsname.h>

#include "base/crypto.h"
#include "base/environment.h"
#include "cli/preset_mirrors.h"
#include "cli/run/planning.h"
#include "cli/sharing/base_policy.h"
#include "sandbox-launcher/docker/image.h"

namespace egret::cli {
namespace {

std::string digest_of_parts(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += fmt::format("{}:{}", part.size(), part);
  return sha256(text).hex();
}

// How long a build may take, and which files it is said to read, do not change what it makes.
std::string key_of_needs(const Needs& needs) {
  std::vector<std::string> parts{"egret-environment 1", machine_architecture(),
                                 needs.runtime_text(),
                                 needs.plan.in_container() ? needs.request.settings.image : ""};
  if (const auto& build = needs.policy.sandbox.build) {
    parts.push_back(build->script);
    for (const char* key : {"allow", "deny", "credentials", "env"})
      parts.push_back((build->section.is_map() ? build->section[key] : config::Node()).outline());
  }
  for (const auto& [path, file] : needs.inputs)
    parts.insert(parts.end(), {path.native(), sha256(file.bytes).hex()});
  return digest_of_parts(parts);
}

// Nothing if it has been removed from the engine, or its base has been replaced.
Result<std::optional<sandbox::Image>> image_of_record(const Needs& needs,
                                                      const CacheRecord& record) {
  if (!record.base_image.empty()) {
    EGRET_ASSIGN(const sandbox::Image base, needs.base_image());
    if (base.id != record.base_image) return std::nullopt;
  }
  auto image = sandbox::docker::find_image(needs.plan.backend, record.image);
  if (!image && image.error().code == sandbox::docker::image_absent) return std::nullopt;
  if (!image) return image.error();
  image->name = needs.request.settings.image + ", as built";
  image->variables.insert(record.variables.begin(), record.variables.end());
  image->is_layer = true;
  return std::move(*image);
}

}  // namespace

Status check_build_credentials(const PolicyFile& policy) {
  if (!policy.sandbox.build) return {};
  const sandbox::BuildRecipe& build = *policy.sandbox.build;
  for (const std::string& name : build.credentials) {
    if (std::ranges::count(policy.credentials, name, &vault::CredentialSpec::name) == 0) {
      return build.section["credentials"].error(
          "a build can name only credentials that the policy has under `credentials`");
    }
  }
  return {};
}

Result<Needs> Needs::of(const PolicyFile& policy, const RunOptions& options) {
  EGRET_ASSIGN(Cache cache, Cache::locate());
  Needs needs{policy,
              {.workspace = options.workspace, .backend = options.backend, .image = options.image},
              std::move(cache)};
  // An environment that was unpacked needs no other image, so none is looked for yet.
  RunOptions trial = needs.options;
  trial.command = {"sh"};
  trial.environment = {.use = {sandbox::EnvironmentUse::Stage::run}, .image = sandbox::Image{}};
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(needs.request, plan_request(policy, trial, state));
  needs.request.system_secrets = [] { return std::vector<Path>(); };
  EGRET_ASSIGN(needs.plan, sandbox::make_plan(needs.request));
  if (policy.sandbox.build) {
    EGRET_ASSIGN(needs.inputs, read_inputs(*policy.sandbox.build, needs.plan));
  }
  needs.key = key_of_needs(needs);
  return needs;
}

// A policy that sends a name elsewhere, or picks the image that the installer runs in, decides what
// is installed. It shares only with those that do just the same.
Result<std::string> Needs::runtime_slot() const {
  EGRET_ASSIGN(const auto host, operator_beside(policy, options.workspace));
  EGRET_ASSIGN(const std::string channel, mirrors::conda_forge_settings_digest(host));
  EGRET_ASSIGN(const sandbox::Image image, plan.in_container() ? base_image() : sandbox::Image());
  std::vector<std::string> parts{"egret-runtime 1", machine_architecture(), runtime_text(), channel,
                                 image.id};
  parts.insert(parts.end(), {policy.document["upstream"].outline(), policy.upstream_ca});
  for (const auto& base : policy.bases) parts.push_back(base->file.document["upstream"].outline());
  return Cache::slot_for({}, digest_of_parts(parts));
}

std::string Needs::runtime_text() const {
  return fmt::to_string(fmt::join(policy.sandbox.runtime, " "));
}

Result<sandbox::Image> Needs::base_image() const {
  return sandbox::docker::find_image(plan.backend, request.settings.image);
}

Result<std::optional<Environment>> Needs::find() const {
  EGRET_ASSIGN(auto own, cache.find(own_slot()));
  if (own && own->record().image.empty()) return Environment{std::move(*own)};
  if (own) {
    EGRET_ASSIGN(auto image, image_of_record(*this, own->record()));
    if (image) return Environment{std::move(*own), std::move(image)};
  }
  if (policy.sandbox.build) return std::nullopt;
  EGRET_ASSIGN(const std::string slot, runtime_slot());
  EGRET_ASSIGN(auto shared, cache.find(slot));
  if (shared) return Environment{std::move(*shared)};
  return std::nullopt;
}

std::string machine_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

}  // namespace egret::cli
