#include <algorithm>
#include <memory>

#include "base/environment.h"
#include "base/json_writer.h"
#include "base/locked_memory.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/doctor/route_check.h"
#include "cli/sharing/base_policy.h"
#include "sandbox-launcher/diagnosis.h"
#include "sandbox-launcher/plan.h"

namespace egret::cli {
namespace {

using sandbox::Check;

Check check_state_folder() {
  const auto folder = open_state_folder();
  if (!folder) return {"state", Check::Outcome::failed, folder.error().message};
  const std::string name = printable(folder->native());
  if (::access(folder->c_str(), W_OK) != 0) {
    return {
        "state", Check::Outcome::failed,
        system_error("cannot write in {}", name).message + "\nSet EGRET_HOME to another folder."};
  }
  return {"state", Check::Outcome::ok, name};
}

Check check_locked_memory() {
  const Secret probe = Secret::locked("probe");
  if (is_all_memory_locked()) return {"memory", Check::Outcome::ok, "keys can be kept out of swap"};
  return {
      "memory", Check::Outcome::warning,
      "no memory can be locked, so keys may be swapped out.\nRaise the limit with `ulimit -l`."};
}

Check check_own_routes() {
  const auto routing = read_routing();
  if (!routing) return {"routes", Check::Outcome::failed, routing.error().message};
  return check_routes(*routing);
}

bool is_present(const Path& path) { return ::access(path.c_str(), F_OK) == 0; }

std::vector<Check> check_bases() {
  const auto bases = load_bases();
  if (!bases) return {{"base", Check::Outcome::failed, bases.error().message}};
  std::vector<Check> checks;
  for (const auto& base : *bases) checks.push_back({"base", Check::Outcome::ok, base->summary()});
  if (const Path stray = "/etc/egret/base.yaml"; checks.empty() && is_present(stray)) {
    checks.push_back({"base", Check::Outcome::warning,
                      fmt::format("{} is not read as a base policy.\nIf it is one, move it to {}.",
                                  stray.native(), machine_base_file)});
  }
  return checks;
}

// `serve --export` writes this file, and an agent's container mounts it here.
bool in_agents_container() { return is_present(Path(sandbox::files_folder) / "env"); }

std::vector<Check> doctor_checks(bool routes_only) {
  if (routes_only || in_agents_container()) return {check_own_routes()};
  auto checks = sandbox::check_machine();
  checks.push_back(check_state_folder());
  checks.push_back(check_locked_memory());
  std::ranges::move(check_bases(), std::back_inserter(checks));
  if (is_present("/.dockerenv") || is_present("/run/.containerenv")) {
    // A container in which `run` is used needs its way out.
    Check& routes = checks.emplace_back(check_own_routes());
    if (routes.outcome == Check::Outcome::failed) {
      routes.outcome = Check::Outcome::warning;
      routes.detail += "\nThis matters only if this container is a client of `egret serve`.";
    }
  }
  return checks;
}

void print_check(const Check& check, bool json) {
  std::string_view status = check.outcome == Check::Outcome::ok ? "ok" : "warning";
  if (check.outcome == Check::Outcome::failed) status = "failed";
  if (!json) return print("{:<7}  {:<8}  {}", status, check.name, check.detail);
  std::string line;
  JsonWriter(line)
      .text("check", check.name)
      .text("status", status)
      .text("detail", check.detail)
      .close();
  print_line(line);
}

int run_doctor(bool routes_only, bool json) {
  const auto checks = doctor_checks(routes_only);
  for (const auto& check : checks) print_check(check, json);
  const bool failed = std::ranges::count(checks, Check::Outcome::failed, &Check::outcome) > 0;
  return failed ? exit_negative : exit_success;
}

}  // namespace

Command doctor_command() {
  const auto json = std::make_shared<bool>(false);
  const auto routes = std::make_shared<bool>(false);
  return {
      .name = "doctor",
      .summary = "Check that this machine can run a sandbox, or that a container has no way out",
      .parameters = {{"--routes", routes.get(), "Check only for a route around the gateway"},
                     {"--json", json.get(), "Print one JSON object for each check"}},
      .run = [routes, json](const Globals&) -> Result<int> { return run_doctor(*routes, *json); }};
}

}  // namespace egret::cli
