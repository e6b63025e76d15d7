#include <memory>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/preset_mirrors.h"

namespace egret::cli {
namespace {

struct PresetsOptions {
  std::optional<std::string> name;
  bool json = false;
};

std::vector<std::string> texts_of(const std::vector<const policy::Rule*>& rules) {
  std::vector<std::string> texts;
  texts.reserve(rules.size());
  for (const policy::Rule* rule : rules) texts.push_back(rule->text());
  return texts;
}

JsonWriter begin_preset_json(std::string& line, const policy::Preset& preset) {
  JsonWriter json(line);
  json.text("name", preset.name)
      .text("summary", preset.summary)
      .boolean("credential", preset.credential.present())
      .boolean("mirrors", preset.takes_mirrors());
  return json;
}

Result<int> list_presets(bool json) {
  for (const auto name : policy::Preset::names()) {
    EGRET_ASSIGN(const auto preset, policy::Preset::named(name));
    std::string line;
    if (json) begin_preset_json(line, preset).close();
    print_line(json ? line : fmt::format("{:<13}{}", preset.name, preset.summary));
  }
  return exit_success;
}

void print_section(std::string_view title, const std::vector<std::string>& lines) {
  if (!lines.empty()) print("{}:", title);
  for (const std::string& line : lines) print("  {}", printable(line));
}

// As it would be for a run that starts here, with this user's mirrors.
Result<int> show_preset(std::string_view name, bool json) {
  EGRET_ASSIGN(const auto preset,
               policy::Preset::named(policy::preset_name_in(name).value_or(name)));
  PolicyFile file;
  file.policy.add_preset(preset);
  EGRET_TRY(add_preset_mirrors(file));

  const auto rules = texts_of(file.policy.listed(policy::Verdict::allow));
  EGRET_ASSIGN(const auto hosts, preset.credential["hosts"].texts());
  EGRET_ASSIGN(const auto places, preset.credential["in"].texts());
  std::vector<std::string> variables;
  for (const mirrors::Findings& found : file.mirrors) {
    for (const auto& note : found.notes) say("note: {}", note);
    for (const auto& [key, value] : found.variables) {
      variables.push_back(fmt::format("{}={}", key, value));
    }
  }

  if (json) {
    std::string line;
    begin_preset_json(line, preset)
        .texts("rules", rules)
        .texts("credential_hosts", hosts)
        .texts("credential_in", places)
        .texts("variables", variables)
        .close();
    print_line(line);
    return exit_success;
  }
  print("{}: {}", preset.name, preset.summary);
  print_section("Allows", rules);
  print_section("Its credential goes to", hosts);
  print_section("Its credential is swapped in", places);
  print_section("Sets in the sandbox", variables);
  return exit_success;
}

}  // namespace

Command presets_command() {
  const auto options = std::make_shared<PresetsOptions>();
  return {.name = "presets",
          .summary = "List the presets, or show what one allows",
          .parameters = {{"NAME", &options->name, "The preset to show, with your mirrors", "",
                          policy::Preset::names()},
                         {"--json", &options->json, "Print one JSON object a line"}},
          .run = [options](const Globals&) {
            return options->name ? show_preset(*options->name, options->json)
                                 : list_presets(options->json);
          }};
}

}  // namespace egret::cli
