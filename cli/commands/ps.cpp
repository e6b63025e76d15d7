#include <memory>

#include "audit/time_range.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/audit_text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/text_table.h"
#include "config/json.h"
#include "control/runs.h"

namespace egret::cli {
namespace {

struct PsOptions {
  bool all = false;
  bool json = false;
};

std::string state_text(const control::Message& row) {
  std::string text(row.text("state"));
  if (const auto status = row.number("exit_status")) return fmt::format("{} ({})", text, *status);
  const std::int64_t held = row.number("held").value_or(0);
  return held > 0 && text == "running" ? fmt::format("{}, {} held", text, held) : text;
}

std::string age_text(const control::Message& row) {
  const auto started = audit::parse_time(row.text("started"), {});
  if (!started) return "";
  return duration_text(
             std::chrono::floor<std::chrono::seconds>(audit::current_time() - started->first)) +
         " ago";
}

std::string budgets_text(const control::Message& row) {
  const auto object = config::parse_secret_object(row.json());
  const auto* budgets = object ? object->at("budgets").if_array() : nullptr;
  if (budgets == nullptr) return "";
  std::vector<std::string> parts;
  for (const auto& budget : *budgets) {
    const config::JsonObject& one = budget.as_object();
    if (const auto percent = config::number_in(one, "percent"))
      parts.push_back(
          fmt::format("{} {}%", config::text_in(one, "limit").substr(sizeof "max"), *percent));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Result<int> list_runs(const Globals& globals, const PsOptions& options) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  EGRET_ASSIGN(const auto rows, status_rows_of(fleet.get(), state, options.all));
  if (options.json) {
    for (const control::Message& row : rows) print_line(row.json());
    return exit_success;
  }
  if (rows.empty())
    say("{}", options.all ? "there have been no runs"
                          : "no run is live; --all lists those that have ended");
  TextTable table({{"RUN", 10},
                   {fleet ? "HOST" : "NAME"},
                   {"AGENT"},
                   {"STATE", 16},
                   {"STARTED", 10, true},
                   {"REQUESTS", 8, true},
                   {"BUDGETS", 12, true},
                   {"CREDENTIALS", 12, true},
                   {"COMMAND", 12, true}},
                  output_width());
  table.mark_numeric(5);
  for (const control::Message& row : rows) {
    table.add({member_text(row, "run"), member_text(row, fleet ? "host" : "name"),
               member_text(row, "agent"), state_text(row), age_text(row),
               member_text(row, "requests"), budgets_text(row), member_text(row, "credentials"),
               row.text("kind") == "serve" ? "(serve)" : member_text(row, "command")});
  }
  table.flush();
  return exit_success;
}

}  // namespace

Command ps_command() {
  const auto options = std::make_shared<PsOptions>();
  return {
      .name = "ps",
      .summary = "List the live runs, and what they have used of their limits",
      .parameters = {{"-a,--all", &options->all, "Also the latest runs that have ended"},
                     {"--json", &options->json, "Print one JSON object for each agent of a run"}},
      .run = [options](const Globals& globals) { return list_runs(globals, *options); }};
}

}  // namespace egret::cli
