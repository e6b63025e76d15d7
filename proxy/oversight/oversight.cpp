#include "proxy/oversight/oversight.h"

#include "base/text.h"

namespace egret::proxy {
namespace {

constexpr std::string_view halt_text = "egret-halt 1\n";

Denial operators_halt(KillSwitch::Degree degree) {
  const std::string_view word = degree == KillSwitch::Degree::killed ? "killed" : "stopped";
  return {word, fmt::format("the operator {} the agent", word)};
}

}  // namespace

Oversight::Oversight(const std::string& agent, const Path& state, bool is_served,
                     std::shared_ptr<Newsdesk> newsdesk, std::shared_ptr<FleetLink> fleet_link)
    : state_folder(state),
      halt_file(is_served ? limits_folder(state_folder, agent) / "halted" : Path()),
      news(std::move(newsdesk)),
      fleet(std::move(fleet_link)),
      spending(agent, state_folder, is_served, *news, kill_switch, fleet),
      approvals(agent, *news) {
  if (!is_served || (::access(halt_file.c_str(), F_OK) != 0 && errno == ENOENT)) return;
  const auto text = read_file(halt_file, 4096);
  const auto degree =
      text && contains(*text, "stopped") ? KillSwitch::Degree::stopped : KillSwitch::Degree::killed;
  kill_switch.set(degree, operators_halt(degree));
}

Status Oversight::halt(KillSwitch::Degree degree) {
  kill_switch.set(degree, operators_halt(degree));
  if (halt_file.empty()) return {};
  if (kill_switch.degree() == KillSwitch::Degree::killed) degree = KillSwitch::Degree::killed;
  EGRET_TRY(make_private_folder(halt_file.parent_path()));
  return replace_file(halt_file, fmt::format("{}{}\n", halt_text, operators_halt(degree).reason));
}

void Oversight::halt_for_fleet(KillSwitch::Degree degree) {
  is_halted_by_fleet = true;
  kill_switch.set(degree, operators_halt(degree));
}

// A run that was halted is on its way out. A halt that cannot be lifted stays.
void Oversight::release_for_fleet() {
  if (is_halted_by_fleet.exchange(false) && !halt_file.empty()) std::ignore = resume();
}

Status Oversight::resume() {
  if (::unlink(halt_file.c_str()) != 0 && errno != ENOENT)
    return system_error("cannot remove {}", printable(halt_file.native()));
  kill_switch.reset(KillSwitch::Degree::stopped);
  kill_switch.reset(KillSwitch::Degree::killed);
  return {};
}

}  // namespace egret::proxy
