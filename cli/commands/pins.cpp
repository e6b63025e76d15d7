#include "proxy/mcp/pins.h"

#include <memory>

#include "base/environment.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/text_table.h"
#include "config/line_diff.h"

namespace egret::cli {
namespace {

using proxy::mcp::StoredPin;

struct PinOptions {
  std::string tool = "*";
  std::optional<std::string> server;
  std::optional<std::string> agent;
  bool json = false;

  std::vector<Parameter> with(Parameter other) {
    return {std::move(other),
            {"--server", &server, "Only this server's: a URL, or stdio/NAME", "SERVER"},
            {"--agent", &agent, "Only this agent's", "NAME"}};
  }
};

Result<std::vector<StoredPin>> chosen_pins(const PinOptions& options) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(auto pins, proxy::mcp::stored_pins(state));
  std::erase_if(pins, [&options](const StoredPin& pin) {
    if (!pin.pinned)
      say("warning: {}; remove it to pin its tool afresh", pin.pinned.error().message);
    return !pin.pinned || !glob_matches(options.tool, pin.pinned->tool) ||
           !glob_matches(options.server.value_or("*"), pin.pinned->server) ||
           options.agent.value_or(pin.pinned->agent) != pin.pinned->agent;
  });
  return pins;
}

std::string title_of_pin(const proxy::mcp::Pin& pin) {
  return printable(fmt::format("{} of {}, for {}", pin.tool, pin.server, pin.agent));
}

// Every line of the server's text is indented, so that none can pass for a line of egret's.
void print_pin_change(const proxy::mcp::Pin& pinned, const proxy::mcp::Pin& changed) {
  using Change = config::DiffLine::Change;
  print("{}, changed at {}:", title_of_pin(pinned), printable(changed.time));
  const auto before = split(trim(pinned.text), '\n');
  const auto after = split(trim(changed.text), '\n');
  for (const config::DiffLine& line : config::diff_lines(before, after)) {
    if (line.change != Change::none)
      print("  {} {}", line.change == Change::added ? '+' : '-', printable(line.text));
  }
  if (std::max(pinned.text.size(), changed.text.size()) > proxy::mcp::max_pinned_text)
    print("  (only the first {} KiB are compared here)", proxy::mcp::max_pinned_text >> 10);
}

void print_pin_json(const StoredPin& pin) {
  std::string line;
  JsonWriter json(line);
  json.text("agent", pin.pinned->agent).text("server", pin.pinned->server);
  json.text("tool", pin.pinned->tool).text("state", pin.changed ? "changed" : "pinned");
  const auto add = [&json](std::string_view name, const proxy::mcp::Pin& one) {
    json.open(name)
        .text("time", one.time)
        .text("digest", one.digest)
        .text("text", one.text)
        .close();
  };
  add("pinned", *pin.pinned);
  if (pin.changed) add("changed", *pin.changed);
  json.close();
  print_line(line);
}

Result<int> list_pins(const PinOptions& options) {
  EGRET_ASSIGN(const auto pins, chosen_pins(options));
  if (options.json) {
    for (const StoredPin& pin : pins) print_pin_json(pin);
    return exit_success;
  }
  if (pins.empty()) say("no tool is pinned");
  TextTable table({{"AGENT"}, {"SERVER"}, {"TOOL"}, {"STATE"}}, output_width());
  for (const StoredPin& pin : pins) {
    table.add({pin.pinned->agent, pin.pinned->server, pin.pinned->tool,
               pin.changed ? "changed" : "pinned"});
  }
  table.flush();
  for (const StoredPin& pin : pins) {
    if (!pin.changed) continue;
    print_line("");
    print_pin_change(*pin.pinned, *pin.changed);
    print("To accept it: egret pins accept {}",
          printable(fmt::format("{} --server {} --agent {}", shell_quote(pin.pinned->tool),
                                shell_quote(pin.pinned->server), shell_quote(pin.pinned->agent))));
  }
  return exit_success;
}

Result<int> accept_pins(const PinOptions& options) {
  EGRET_ASSIGN(const auto pins, chosen_pins(options));
  std::size_t count = 0;
  for (const StoredPin& pin : pins) {
    if (!pin.changed) continue;
    print_pin_change(*pin.pinned, *pin.changed);
    EGRET_TRY(pin.accept());
    ++count;
  }
  say("accepted {}", counted(count, "change"));
  return count > 0 ? exit_success : exit_negative;
}

Result<int> forget_pins(const PinOptions& options) {
  EGRET_ASSIGN(const auto pins, chosen_pins(options));
  for (const StoredPin& pin : pins) EGRET_TRY(pin.forget());
  say("forgot {}", counted(pins.size(), "pin"));
  return pins.empty() ? exit_negative : exit_success;
}

}  // namespace

Command pins_command() {
  const auto options = std::make_shared<PinOptions>();
  const Parameter tool{"TOOL", &options->tool, "A tool's name, in which * stands for any text"};
  return {.name = "pins",
          .summary = "Show the pinned MCP tools, and how they have changed",
          .parameters = options->with({"--json", &options->json, "Print one JSON object for each"}),
          .run = [options](const Globals&) { return list_pins(*options); },
          .subcommands = {{.name = "accept",
                           .summary = "Pin a changed tool as it was last seen",
                           .parameters = options->with(tool),
                           .run = [options](const Globals&) { return accept_pins(*options); }},
                          {.name = "forget",
                           .summary = "Drop a pin, so that its tool is pinned afresh",
                           .parameters = options->with(tool),
                           .run = [options](const Globals&) { return forget_pins(*options); }}}};
}

}  // namespace egret::cli
