#include "cli/command.h"

#include <algorithm>

#include "base/text.h"

namespace egret::cli {

bool Parameter::takes_value_after(std::string_view word) const {
  const auto spellings = split(names, ',');
  return !std::holds_alternative<bool*>(target) &&
         std::ranges::find(spellings, word) != spellings.end();
}

}  // namespace egret::cli
