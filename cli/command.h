// How a command describes itself, for the parser, --help, the man page and the shells' completions.
// Only command_line.cpp knows the library that parses arguments.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"

namespace egret::cli {

inline constexpr int exit_success = 0;
inline constexpr int exit_negative = 1;
inline constexpr int exit_invalid = 2;
inline constexpr int exit_would_ask = 3;
inline constexpr int exit_not_started = 125;
inline constexpr int exit_killed = 137;

// The options that every command takes.
struct Globals {
  std::optional<std::string> policy_file;  // The first -c.
  std::vector<std::string> policy_files;   // Every -c. More than one only with `many_policies`.
  bool debug = false;
};

// A flag, an option or a positional argument. `target` must live as long as the command does:
// keep it in a shared_ptr that `run` captures.
struct Parameter {
  using Target =
      std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*>;

  std::string names;  // "--json", "-w,--workspace", or "NAME" for a positional argument.
  Target target;      // A plain string is required; a vector is an option that may be repeated.
  std::string help;
  std::string value_name;  // "DIR", for an option that takes a value.

  // The values that a shell offers. Without them it goes by the value's name: FILE, DIR or FOLDER.
  std::vector<std::string_view> suggestions;

  bool is_option() const { return names.starts_with('-'); }

  // Whether `word` names this option, and the next word is then its value.
  bool takes_value_after(std::string_view word) const;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;

  // Returns the exit status. An error is printed, and the status is then `failure_status`. Empty
  // for a command that is only a group of subcommands.
  std::function<Result<int>(const Globals&)> run;
  int failure_status = exit_invalid;

  std::vector<Command> subcommands;

  // If set, takes every word from the first that is not one of this command's options.
  std::vector<std::string>* rest = nullptr;

  // Whether -c may be repeated.
  bool many_policies = false;

  // What `rest` and `many_policies` mean to the user, or nothing.
  std::string footnote() const;
};

}  // namespace egret::cli
