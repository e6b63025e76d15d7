#include "cli/command_line.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/reference/completion.h"
#include "cli/reference/manual.h"

namespace egret::cli {
namespace {

using Words = std::vector<std::string>;

// The parser acts on these itself.
struct BuiltInFlag {
  const char* names;
  const char* help;
};
constexpr BuiltInFlag help_flag{"-h,--help", "Show the command's help"};
constexpr BuiltInFlag version_flag{"--version", "Show the version"};

std::vector<Parameter> global_parameters(Globals& globals) {
  return {{"-c,--config", &globals.policy_files, "The policy file", "FILE"},
          {"--debug", &globals.debug, "Say more about what egret is doing"}};
}

bool takes_value(std::string_view word, const std::vector<Parameter>& parameters) {
  return std::ranges::any_of(
      parameters, [word](const Parameter& each) { return each.takes_value_after(word); });
}

// The first word at or after `word` that is neither an option nor an option's value.
Words::iterator skip_options(Words::iterator word, Words::iterator end,
                             const std::vector<Parameter>& parameters) {
  while (word != end && word->starts_with('-') && *word != "--") {
    if (takes_value(*word++, parameters) && word != end) ++word;
  }
  return word;
}

Error unknown_command(std::string_view typed, const std::vector<Command>& commands) {
  std::vector<std::string_view> names;
  names.reserve(commands.size());
  for (const auto& command : commands) names.emplace_back(command.name);
  if (const auto meant = nearest(typed, names)) {
    return error(R"(unknown command "{}"; did you mean "{}"?)", printable(typed), *meant);
  }
  return error("unknown command \"{}\"; the commands are {}", printable(typed),
               fmt::join(names, ", "));
}

// Follows `words` down to the command that they name. The words of a sandboxed command are moved
// to its `rest`, so that the parser never sees them and cannot read meaning into them.
Result<const Command*> select_command(const Command& root, Words& words) {
  const Command* command = &root;
  auto parameters = root.parameters;
  auto word = words.begin();
  for (;;) {
    word = skip_options(word, words.end(), parameters);
    if (word == words.end()) return command;
    if (command->rest != nullptr) {
      command->rest->assign(*word == "--" ? word + 1 : word, words.end());
      words.erase(word, words.end());
      return command;
    }
    const auto& choices = command->subcommands;
    if (choices.empty()) return command;
    const auto chosen = std::find_if(choices.begin(), choices.end(),
                                     [&](const Command& choice) { return choice.name == *word; });
    if (chosen == choices.end()) return unknown_command(*word, choices);
    command = &*chosen;
    parameters.insert(parameters.end(), command->parameters.begin(), command->parameters.end());
    ++word;
  }
}

void declare_parameter(CLI::App& app, const Parameter& parameter) {
  if (auto* const* flag = std::get_if<bool*>(&parameter.target)) {
    app.add_flag_callback(
        parameter.names, [flag = *flag] { *flag = true; }, parameter.help);
    return;
  }
  const auto store = [target = parameter.target](const CLI::results_t& values) {
    // A shared option is declared at each level of a command, and may be given at several.
    if (auto* const* many = std::get_if<Words*>(&target)) {
      (*many)->insert((*many)->end(), values.begin(), values.end());
    }
    if (auto* const* one = std::get_if<std::string*>(&target)) **one = values.back();
    if (auto* const* maybe = std::get_if<std::optional<std::string>*>(&target)) {
      **maybe = values.back();
    }
    return true;
  };
  auto* option = app.add_option(parameter.names, CLI::callback_t(store), parameter.help);
  option->type_name(parameter.value_name);
  option->required(std::holds_alternative<std::string*>(parameter.target));
  if (std::holds_alternative<Words*>(parameter.target)) option->take_all();
}

void declare_command(CLI::App& app, const Command& command, const std::vector<Parameter>& shared) {
  app.set_help_flag(help_flag.names, help_flag.help);
  app.set_version_flag(version_flag.names, "egret " EGRET_VERSION, version_flag.help);
  for (const auto& parameter : shared) declare_parameter(app, parameter);
  app.footer(command.footnote());
  app.require_subcommand(0, 1);
  for (const auto& subcommand : command.subcommands) {
    auto& child = *app.add_subcommand(subcommand.name, subcommand.summary);
    child.group("Commands");
    for (const auto& parameter : subcommand.parameters) declare_parameter(child, parameter);
    declare_command(child, subcommand, shared);
  }
}

// A word that has no place may be a key that was typed where it does not belong, so only an
// option's name is ever repeated.
std::string describe_extras(const Words& extras) {
  constexpr std::size_t longest_name = 24;
  for (const std::string_view word : extras) {
    const auto name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    if (name.starts_with('-') && name != "--" && name.size() <= longest_name) {
      return fmt::format("unknown option {}", printable(name));
    }
  }
  return "too many arguments";
}

// `egret __manual` and `egret __complete` serve the files that are installed with this binary, and
// may change with them. A half-typed line may hold a key, so its words come on stdin, each ending
// in a NUL, where `ps` does not show them.
Status print_reference(Command root, std::string_view request) {
  for (const auto& flag : {help_flag, version_flag}) {
    root.parameters.push_back({flag.names, static_cast<bool*>(nullptr), flag.help});
  }
  if (request == "__manual") {
    for (const auto& line : manual_sections(root)) print_line(line);
  } else {
    EGRET_ASSIGN(const Secret typed, read_secret(STDIN_FILENO, "stdin", std::size_t{1} << 20));
    auto words = split(typed.reveal(), '\0');
    words.pop_back();
    for (const auto& line : complete(root, words)) print_line(line);
  }
  return finish_output();
}

}  // namespace

int run_command_line(const std::vector<Command>& commands, std::vector<std::string> words) {
  Globals globals;
  const Command root{.name = "egret",
                     .summary = "egret: an egress gateway for AI agents",
                     .parameters = global_parameters(globals),
                     .subcommands = commands};
  if (words == Words{"__manual"} || words == Words{"__complete"}) {
    const Status printed = print_reference(root, words.front());
    if (!printed) say("{}", printed.error().message);
    return printed ? exit_success : exit_invalid;
  }
  const auto selected = select_command(root, words);
  if (!selected) {
    say("{}", selected.error().message);
    return exit_invalid;
  }
  const Command& command = **selected;

  CLI::App app(root.summary, root.name);
  declare_command(app, root, root.parameters);
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ExtrasError&) {
    say("{} (see --help)", describe_extras(app.remaining(true)));
    return exit_invalid;
  } catch (const CLI::ParseError& failure) {
    say("{} (see --help)", printable(failure.what()));
    return exit_invalid;
  }
  if (!command.run) {
    std::cerr << app.help();
    return exit_invalid;
  }

  if (globals.policy_files.size() > 1 && !command.many_policies) {
    say("this command takes one policy file, but -c is given {} times",
        globals.policy_files.size());
    return exit_invalid;
  }
  if (!globals.policy_files.empty()) globals.policy_file = globals.policy_files.front();

  set_debug(globals.debug);
  const auto status = command.run(globals);
  const Status printed = finish_output();
  if (status && printed) return *status;
  complain((status ? printed.error() : status.error()).message);
  return command.failure_status;
}

}  // namespace egret::cli
