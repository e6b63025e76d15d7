// A program's arguments, sorted into options and operands.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox-launcher/commands/surroundings.h"

namespace egret::sandbox::commands {

struct Arguments {
  struct Option {
    std::string word;   // With its dashes, and without any `=VALUE`.
    std::string value;  // That, or else the next word, which may or may not be its value.
  };
  struct Operand {
    std::vector<std::string> spellings;  // As it was given, and then whatever else it stands for.
    bool is_any_branch = false;
    bool may_be_place = true;
  };

  std::vector<Option> options;
  std::vector<Operand> operands;
  Path folder;  // Where relative paths start.

  // Knows nothing of the program, so an option's value is also an operand.
  static Arguments sort(std::span<const std::string> words, Path folder);

  // The subcommand is the first operand. A push also has the options and the branches that it
  // implies.
  static Arguments of_git(std::span<const std::string> words, Path folder, Surroundings& around);

  // Only the starting points are places, and with none that is the folder itself.
  static Arguments of_find(std::span<const std::string> words, Path folder);

  // For `-f` or `--force`. The first counts in any cluster, and the second if it is abbreviated.
  bool has(std::string_view option) const;
};

// Whether `word` is the long option `name`, or an abbreviation of it.
inline bool abbreviates(std::string_view word, std::string_view name) {
  return word.size() > 2 && word.starts_with("--") && name.starts_with(word);
}

}  // namespace egret::sandbox::commands
