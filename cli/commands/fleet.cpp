#include <memory>

#include "audit/time_range.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/keyring.h"
#include "fleet/shipment.h"

namespace egret::cli {
namespace {

struct FleetOptions {
  std::string file;
  std::string role;
  std::string kind;
  std::optional<std::string> before;
};

Result<std::shared_ptr<const FleetAccess>> require_fleet(const Globals& globals) {
  EGRET_ASSIGN(auto access, FleetAccess::open(globals, PolicyLookup::or_nearest));
  if (access) return access;
  EGRET_TRY(load_policy_alone(globals));
  return error(R"(the policy names no fleet; add `fleet: {{postgres: "env:DATABASE_URL"}}`)");
}

Result<int> make_fleet_key(const Globals& /*globals*/, const FleetOptions& options) {
  EGRET_ASSIGN(const bool made, create_file_once(options.file, fleet::Key::make().reveal()));
  if (!made) return error("{} exists, and is left as it is", printable(options.file));
  say("wrote {}; give it to every gateway as fleet.key_file, and keep it from agents",
      printable(options.file));
  return exit_success;
}

Result<int> set_up_fleet(const Globals& globals, const FleetOptions& /*options*/) {
  EGRET_ASSIGN(const auto access, require_fleet(globals));
  say("the schema of fleet {} is up to date", access->headquarters->fleet_id());
  return exit_success;
}

Result<int> grant_in_fleet(const Globals& globals, const FleetOptions& options) {
  if (options.kind != "gateway" && options.kind != "reader" && options.kind != "operator")
    return error("a role can be a gateway, a reader or an operator");
  EGRET_ASSIGN(const auto access, require_fleet(globals));
  const auto granted =
      access->headquarters->ask("SELECT egret.admit($1, $2)", {options.role, options.kind});
  if (!granted && granted.error().code == EPERM) return error("only the schema's owner can grant");
  if (!granted) return granted.error();
  say("{} may now be {} {}", printable(options.role), options.kind == "operator" ? "an" : "a",
      options.kind);
  return exit_success;
}

Result<int> ship_leftovers(const Globals& globals, const FleetOptions& /*options*/) {
  EGRET_ASSIGN(const auto access, require_fleet(globals));
  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(const Keyring keys, Keyring::open(state, access->key_file));
  const Path folder = fleet::fleet_folder(state, access->headquarters->fleet_id());
  std::set<std::string> tried;
  std::size_t failures = 0;
  while (auto shipment = fleet::Shipment::adopt(state, folder, tried)) {
    tried.insert(shipment->run());
    const Status shipped = access->headquarters->use([&](fleet::Database& database) -> Status {
      for (bool has_more = true; has_more;) {
        EGRET_ASSIGN(has_more,
                     finish_for_another(*shipment, database, state, keys.fleet_key().get()));
      }
      return {};
    });
    if (shipped) continue;
    complain(fmt::format("run {}: {}", printable(shipment->run()), shipped.error().message));
    ++failures;
  }
  say("shipped the rest of {}", counted(tried.size() - failures, "run"));
  return failures == 0 ? exit_success : exit_negative;
}

Result<int> prune_fleet(const Globals& globals, const FleetOptions& options) {
  if (!options.before) return error("say what to prune, as in --before 90d");
  const auto range = audit::parse_time(*options.before, audit::current_time());
  if (!range) return error("--before: {}", range.error().message);
  EGRET_ASSIGN(const auto access, require_fleet(globals));
  const auto days =
      access->headquarters->ask("SELECT egret.prune($1)", {audit::timestamp(range->first)});
  if (!days && days.error().code == EPERM) return error("only the schema's owner can prune");
  if (!days) return days.error();
  say("pruned {}", counted(days->number(0, 0), "day"));
  return exit_success;
}

}  // namespace

Command fleet_command() {
  const auto options = std::make_shared<FleetOptions>();
  const auto with_options = [options](auto action) {
    return [options, action](const Globals& globals) { return action(globals, *options); };
  };
  return {
      .name = "fleet",
      .summary = "Look after what many gateways share in PostgreSQL",
      .subcommands = {
          {"keygen",
           "Make the key file that a fleet's gateways share",
           {{"FILE", &options->file, "The new file"}},
           with_options(make_fleet_key)},
          {"setup", "Make or upgrade the schema", {}, with_options(set_up_fleet)},
          {"grant",
           "Give a database role its rights",
           {{"ROLE", &options->role, "A role that exists"},
            {"KIND",
             &options->kind,
             "gateway, reader or operator",
             "",
             {"gateway", "reader", "operator"}}},
           with_options(grant_in_fleet)},
          {"ship",
           "Send what this state folder's ended runs have not",
           {},
           with_options(ship_leftovers)},
          {"prune",
           "Drop old days of the fleet's log",
           {{"--before", &options->before, "The days before this time, or this long ago", "TIME"}},
           with_options(prune_fleet)},
      }};
}

}  // namespace egret::cli
