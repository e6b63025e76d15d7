#include "cli/reference/manual.h"

#include <algorithm>

#include "base/text.h"

namespace egret::cli {
namespace {

using ManualLines = std::vector<std::string>;

// roff would turn these into typographic characters, which cannot be pasted into a shell.
std::string roff_text(std::string_view text) {
  std::string escaped = text.starts_with('.') ? R"(\&)" : "";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += R"(\e)"; break;
      case '-': escaped += R"(\-)"; break;
      case '\'': escaped += R"(\(aq)"; break;
      case '`': escaped += R"(\(ga)"; break;
      case '^': escaped += R"(\(ha)"; break;
      case '~': escaped += R"(\(ti)"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string roff_bold(std::string_view text) { return R"(\fB)" + roff_text(text) + R"(\fR)"; }
std::string roff_italic(std::string_view text) { return R"(\fI)" + roff_text(text) + R"(\fR)"; }

std::string parameter_heading(const Parameter& parameter) {
  if (!parameter.is_option()) return roff_italic(parameter.names);
  std::string heading;
  for (const auto name : split(parameter.names, ',')) {
    heading += (heading.empty() ? "" : ", ") + roff_bold(name);
  }
  if (!parameter.value_name.empty()) heading += ' ' + roff_italic(parameter.value_name);
  return heading;
}

std::string synopsis_of(const Command& command, std::string_view path) {
  std::string synopsis = roff_bold(path);
  if (command.many_policies) {
    synopsis += fmt::format(" [{} {}]...", roff_bold("-c"), roff_italic("FILE|FOLDER"));
  }
  if (std::ranges::any_of(command.parameters, &Parameter::is_option)) {
    synopsis += fmt::format(" [{}]...", roff_italic("OPTION"));
  }
  for (const auto& parameter : command.parameters) {
    if (parameter.is_option()) continue;
    const std::string name = roff_italic(parameter.names);
    const bool required = std::holds_alternative<std::string*>(parameter.target);
    synopsis += required ? fmt::format(" {}", name) : fmt::format(" [{}]", name);
  }
  if (command.rest != nullptr) synopsis += fmt::format(" [{}]...", roff_italic("WORD"));
  return synopsis;
}

void describe_parameter(ManualLines& lines, const Parameter& parameter, bool repeats) {
  lines.insert(lines.end(), {".TP", parameter_heading(parameter), roff_text(parameter.help) + '.'});
  if (repeats) lines.emplace_back("May be repeated.");
}

void describe_command(ManualLines& lines, const Command& command, const std::string& path) {
  if (command.run) {
    lines.push_back(fmt::format(".SS \"{}\"", synopsis_of(command, path)));
    lines.push_back(roff_text(command.summary) + '.');
    if (const auto note = command.footnote(); !note.empty()) lines.push_back(roff_text(note));
    for (const auto& parameter : command.parameters) {
      describe_parameter(lines, parameter,
                         std::holds_alternative<std::vector<std::string>*>(parameter.target));
    }
  }
  for (const auto& each : command.subcommands) {
    describe_command(lines, each, path + ' ' + each.name);
  }
}

}  // namespace

std::vector<std::string> manual_sections(const Command& root) {
  ManualLines lines{".SH OPTIONS", "Every command takes these."};
  for (const auto& parameter : root.parameters) describe_parameter(lines, parameter, false);
  lines.emplace_back(".SH COMMANDS");
  describe_command(lines, root, root.name);
  return lines;
}

}  // namespace egret::cli
