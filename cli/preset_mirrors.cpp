#include "cli/preset_mirrors.h"

#include <algorithm>
#include <map>

#include "base/environment.h"
#include "cli/console.h"
#include "cli/tunnel_check.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

// Each folder that is, or without `-w` would be, the workspace, and all else that a run can write.
Result<std::vector<Path>> places_of_agent(const PolicyFile& file,
                                          const std::optional<std::string>& workspace_flag) {
  std::error_code failure;
  const Path here = std::filesystem::current_path(failure);
  if (failure) return errno_error(failure.value(), "cannot find the current folder");
  EGRET_ASSIGN(const Path home, user_home());
  EGRET_ASSIGN(const Path state, state_folder());

  std::vector<Path> places{state};
  if (workspace_flag) places.push_back(here / *workspace_flag);
  if (file.sandbox.workspace) {
    places.push_back(*file.sandbox.workspace);
  } else if (file.discovered || !workspace_flag) {
    const Path usual = file.discovered ? file.path->parent_path() : here;
    // No run takes HOME for its workspace unless it is told to.
    if (!is_within(sandbox::resolve(home).path, usual)) places.push_back(usual);
  }
  for (const auto& shared : file.sandbox.writable) places.push_back(shared.from);
  for (Path& place : places) place = sandbox::resolve(place).path;
  return places;
}

bool passes_through(const Path& path, const std::vector<Path>& places) {
  const sandbox::Resolved target = sandbox::resolve(path);
  return std::ranges::any_of(places, [&target](const Path& place) {
    const auto is_there = [&place](const sandbox::Link& link) {
      return is_within(link.path, place);
    };
    return is_within(target.path, place) || std::ranges::any_of(target.links, is_there);
  });
}

Status add_mirrors_of(const policy::Preset& preset, const mirrors::Operator& host,
                      PolicyFile& file) {
  EGRET_ASSIGN(mirrors::Findings found, mirrors::find_mirrors(preset.name, host));
  EGRET_TRY(policy::add_mirrors(file.policy, preset, found.mirrors, found.replace_public));
  for (const auto& warning : found.warnings) say("warning: preset {}: {}", preset.name, warning);
  for (const auto& note : found.notes) debug(note);
  file.mirrors.push_back(std::move(found));
  return {};
}

using MirrorsByPreset = std::map<std::string, std::vector<policy::Mirror>>;

bool needs_mirrors(const policy::Policy& project) {
  for (const policy::Policy* layer = &project; layer != nullptr; layer = layer->base.get()) {
    if (std::ranges::any_of(layer->presets, &policy::Preset::takes_mirrors)) return true;
  }
  return false;
}

// A client that the project does not use may be set up wrongly, and that only narrows the base.
const std::vector<policy::Mirror>& mirrors_for_base(const policy::Preset& preset,
                                                    const mirrors::Operator& host,
                                                    MirrorsByPreset& known) {
  const auto [entry, is_new] = known.try_emplace(preset.name);
  if (!is_new) return entry->second;
  auto found = mirrors::find_mirrors(preset.name, host);
  if (found) entry->second = std::move(found->mirrors);
  if (!found) debug(found.error().message);
  return entry->second;
}

// A base's preset covers the public registries as well as the mirrors, since it grants neither.
Status add_mirrors_to_bases(policy::Policy& project, const mirrors::Operator& host,
                            MirrorsByPreset& known) {
  for (auto* link = &project.base; *link;) {
    const auto base = std::make_shared<policy::Policy>(**link);
    for (const policy::Preset& preset : base->presets) {
      if (preset.takes_mirrors())
        EGRET_TRY(policy::add_mirrors(*base, preset, mirrors_for_base(preset, host, known), false));
    }
    // A preset's rate must hold though the project reaches the registry by a rule of its own.
    for (policy::Rate& rate : project.rates) {
      for (const policy::Rule& rule : base->allow.rules()) {
        if (!rate.preset.empty() && rule.preset() == rate.preset) rate.rules.add(rule);
      }
    }
    *link = base;
    link = &base->base;
  }
  return {};
}

}  // namespace

Result<mirrors::Operator> operator_beside(const PolicyFile& file,
                                          const std::optional<std::string>& workspace_flag) {
  EGRET_ASSIGN(const auto places, places_of_agent(file, workspace_flag));
  EGRET_ASSIGN(const auto writes, earlier_writes());
  return mirrors::Operator::current([places, writes](const Path& path) {
    return passes_through(path, places) || writes.may_have_written(path);
  });
}

Status add_preset_mirrors(PolicyFile& file, const std::optional<std::string>& workspace_flag) {
  if (!needs_mirrors(file.policy)) return {};

  EGRET_ASSIGN(const auto host, operator_beside(file, workspace_flag));
  MirrorsByPreset known;
  for (const policy::Preset& preset : file.policy.presets) {
    if (!preset.takes_mirrors()) continue;
    if (const Status added = add_mirrors_of(preset, host, file); !added) {
      return error("{}{}preset {}: {}", preset.position, preset.position.empty() ? "" : ": ",
                   preset.name, added.error().message);
    }
    known[preset.name] = file.mirrors.back().mirrors;
  }
  EGRET_TRY(add_mirrors_to_bases(file.policy, host, known));
  return check_tunnels(file);
}

}  // namespace egret::cli
