#include "cli/command.h"

#include <algorithm>

#include "base/text.h"

namespace egret::cli {

bool Parameter::takes_value_after(std::string_view word) const {
  const auto spellings = split(names, ',');
  return !std::holds_alternative<bool*>(target) &&
         std::ranges::find(spellings, word) != spellings.end();
}

std::string Command::footnote() const {
  if (rest != nullptr) return "Every word after these options is the command to run.";
  if (many_policies) return "-c may be repeated, and a folder stands for each *.yaml in it.";
  return "";
}

}  // namespace egret::cli
