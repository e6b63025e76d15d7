// The policy's `commands` section: which programs are refused, held for approval, or logged.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"

namespace egret::sandbox::commands {

// In a rule, this stands for any operand that names a place outside the workspace.
inline constexpr std::string_view outside_word = "<outside>";

struct Rule {
  std::vector<std::string> words;  // The first is a pattern for the program's name.
  std::string preset;              // The one that it is part of, if any.
  bool is_of_base = false;

  std::string text() const;
};

struct Rules {
  std::vector<Rule> ask;
  std::vector<Rule> deny;
  bool logs_all = false;

  static Result<Rules> read(const config::Node& node);
  void add_base(const Rules& base);

  // If not, programs start with nobody looking.
  bool need_gate() const { return logs_all || !ask.empty() || !deny.empty(); }

  // For `run --plan`. Empty if no gate is needed.
  std::string describe() const;
};

}  // namespace egret::sandbox::commands
