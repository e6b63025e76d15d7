// `approvals`, `approve` and `deny`.

#include <memory>

#include "audit/time_range.h"
#include "base/byte_size.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/policy_reader.h"

namespace egret::cli {
namespace {

struct AnswerOptions {
  std::string id;
  std::optional<std::string> reach;
};

std::string why_it_is_held(const control::Message& request) {
  if (request.text("reason") == "ask_rule")
    return fmt::format("the ask rule `{}`", request.text("rule"));
  return request.text("reason") == "no_rule" ? "no rule allows it"
                                             : "`dlp` asks about what it holds";
}

// Every line of the agent's text is indented, so that none can pass for a line of egret's.
void print_held(const control::Message& request) {
  constexpr std::size_t most_body_lines = 20;
  const auto fact = [](std::string_view label, std::string_view text) {
    print("  {:<12}{}", label, printable(text));
  };
  const auto facts = [&fact](std::string_view label, std::span<const std::string> texts) {
    for (const std::string& text : texts) fact(std::exchange(label, ""), text);
  };
  const bool is_command = request.find("command") != nullptr;
  print("{}  {}", printable(request.text("id")),
        printable(fmt::format("{} {}", request.text("method"), request.text("url"))));
  const std::int64_t count = request.number("count").value_or(1);
  fact("from", fmt::format("{}, run {}{}", request.text("agent"), request.text("run"),
                           count > 1 ? fmt::format(", {} identical {}", count,
                                                   is_command ? "commands" : "requests")
                                     : ""));
  if (is_command) {
    fact("program", request.text("path"));
    fact("in", request.text("folder"));
  }
  facts("acts as", request.texts("other_methods"));
  facts("does", request.texts("acts"));
  fact("why", why_it_is_held(request));
  facts("credential", request.texts("credentials"));
  facts("found", request.texts("findings"));
  facts("headers", request.texts("headers"));
  if (const std::int64_t size = request.number("body_size").value_or(0); size > 0) {
    fact("body", byte_size_text(static_cast<std::uint64_t>(size)));
    const std::string_view preview = request.text("preview");
    const auto lines = split(preview, '\n');
    for (const auto line : lines.size() <= most_body_lines ? lines : std::vector{preview})
      fact("", fmt::format("| {}", line));
  }
  if (const auto end = audit::parse_time(request.text("expires"), {}))
    fact(
        "denied in",
        duration_text(std::chrono::ceil<std::chrono::seconds>(end->first - audit::current_time())));
  if (!request.text("suggested_rule").empty()) fact("always adds", request.text("suggested_rule"));
  fact("answer", fmt::format("egret approve {0} [--for {1}], or egret deny {0}", request.text("id"),
                             fmt::join(request.texts("choices"), "|")));
}

Result<int> list_held(const Globals& globals, bool json) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  EGRET_ASSIGN(const auto held, held_requests_of(fleet.get(), state));
  if (held.empty() && !json) say("no request is waiting");
  for (const control::Message& request : held) {
    if (!json && &request != held.data()) print_line("");
    json ? print_line(request.json()) : print_held(request);
  }
  return exit_success;
}

Result<int> give_answer(const Globals& globals, const std::string& id, std::string_view choice) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  const auto answered =
      answer_request_of(fleet.get(), state, id, choice, control::Actor::user("cli"));
  if (!answered) return Error{printable(answered.error().message)};
  const std::string_view verdict = choice == "deny"   ? "denied"
                                   : choice == "once" ? "approved once"
                                   : choice == "run"  ? "approved for the run"
                                                      : "approved";
  say("{}: {}", verdict, printable(answered->request.text("summary")));
  if (choice == "always")
    say("added `{}` to {}", printable(answered->rule), shown_path(answered->policy));
  for (const std::string& warning : answered->warnings) say("warning: {}", printable(warning));
  return exit_success;
}

Result<int> approve_held(const Globals& globals, const AnswerOptions& options) {
  const std::string reach = options.reach.value_or("once");
  if (reach != "once" && reach != "run" && reach != "always")
    return error("--for takes once, run or always");
  return give_answer(globals, options.id, reach);
}

}  // namespace

Command approvals_command() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "approvals",
          .summary = "Show the requests and commands that wait for approval",
          .parameters = {{"--json", json.get(), "Print one JSON object for each"}},
          .run = [json](const Globals& globals) { return list_held(globals, *json); }};
}

Command approve_command() {
  const auto options = std::make_shared<AnswerOptions>();
  return {.name = "approve",
          .summary = "Let a held request go",
          .parameters = {{"ID", &options->id, "From `egret approvals`"},
                         {"--for",
                          &options->reach,
                          "once (the default), run, or always, which adds a rule",
                          "REACH",
                          {"once", "run", "always"}}},
          .run = [options](const Globals& globals) { return approve_held(globals, *options); }};
}

Command deny_command() {
  const auto id = std::make_shared<std::string>();
  return {.name = "deny",
          .summary = "Refuse a held request",
          .parameters = {{"ID", id.get(), "From `egret approvals`"}},
          .run = [id](const Globals& globals) { return give_answer(globals, *id, "deny"); }};
}

}  // namespace egret::cli
