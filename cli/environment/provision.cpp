#include "cli/environment/provision.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/environment/making.h"
#include "cli/trust/review.h"

namespace egret::cli {
namespace {

// A build runs what it finds in the workspace. An agent that changed an input would otherwise have
// its own code run with the build's credentials, at the next start and with nobody asked.
Status ask_before_lending_credentials(const Needs& needs) {
  const auto& names = needs.policy.sandbox.build.value().credentials;
  const auto is_foreign = [&needs](const auto& input) {
    return agent_may_have_written(needs.plan.workspace / input.first);
  };
  if (names.empty() || (!agent_could_write_in(needs.plan.workspace) &&
                        std::ranges::none_of(needs.inputs, is_foreign))) {
    return {};
  }
  const std::string reason = fmt::format(
      "the environment must be built, with {}, from a workspace that an agent may have changed",
      fmt::join(names, " and "));
  if (trust::can_confirm()) {
    say("{}", reason);
    if (trust::confirm("Build it now?")) return {};
  }
  return error("{}; check its files, then run `egret build{}`", reason,
               policy_option(needs.policy));
}

Result<CacheEntry> provide_runtime(const Needs& needs, bool afresh) {
  EGRET_ASSIGN(const std::string slot, needs.runtime_slot());
  EGRET_ASSIGN(const Fd turn, needs.cache.take_turn(slot));
  EGRET_ASSIGN(auto found, afresh ? std::optional<CacheEntry>() : needs.cache.find(slot));
  if (found) return std::move(*found);
  return install_runtime(needs, slot);
}

Status make_needed_environment(const Needs& needs, Demand demand) {
  const sandbox::Settings& settings = needs.policy.sandbox;
  if (!settings.build) {
    EGRET_TRY(provide_runtime(needs, demand == Demand::forced));
    needs.cache.retire(needs.own_slot(), "");  // One that was unpacked would come first.
    return {};
  }
  if (demand == Demand::implied) EGRET_TRY(ask_before_lending_credentials(needs));
  if (settings.runtime.empty()) return build_environment(needs, nullptr);
  EGRET_ASSIGN(const CacheEntry runtime, provide_runtime(needs, false));
  return build_environment(needs, &runtime);
}

Result<std::optional<Environment>> find_or_make_environment(const Needs& needs, Demand demand) {
  const auto look = [&] {
    return demand == Demand::forced ? std::optional<Environment>() : needs.find();
  };
  if (auto found = look(); !found || *found) return found;
  EGRET_ASSIGN(const Fd turn, needs.cache.take_turn(needs.own_slot()));
  if (auto found = look(); !found || *found) return found;
  EGRET_TRY(make_needed_environment(needs, demand));
  return needs.find();
}

Furnishing furnishing_of(const Environment& environment) {
  return {.use = {sandbox::EnvironmentUse::Stage::run,
                  environment.image ? Path() : environment.entry.tree()},
          .image = environment.image};
}

Furnishing furnishing_for_plan(const Needs& needs) {
  if (const auto found = needs.find(); found && *found) return furnishing_of(**found);
  say("note: the environment is not built yet; a run or `egret build` builds it");
  const bool is_layer = needs.plan.in_container() && needs.policy.sandbox.build;
  return {.use = {sandbox::EnvironmentUse::Stage::run,
                  is_layer ? Path() : needs.cache.folder() / "ENTRY/tree"}};
}

}  // namespace

Result<Environment> provide_environment(const Needs& needs, Demand demand) {
  EGRET_ASSIGN(auto found, find_or_make_environment(needs, demand));
  if (!found) return error("the environment was removed as soon as it was made; try again");
  EGRET_TRY(needs.cache.note_use(needs.policy.path.value_or(""), found->entry));
  return std::move(*found);
}

Result<Fd> furnish_run(const PolicyFile& policy, RunOptions& options) {
  if (!has_environment(policy)) return Fd();
  EGRET_ASSIGN(const Needs needs, Needs::of(policy, options));
  if (options.plan) {
    options.environment = furnishing_for_plan(needs);
    return Fd();
  }
  EGRET_ASSIGN(Environment environment, provide_environment(needs, Demand::implied));
  options.environment = furnishing_of(environment);
  return std::move(environment.entry).release();
}

}  // namespace egret::cli
