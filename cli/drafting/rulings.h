// What `policy explain`, `test` and `replay` share: the policy that they ask, and the words for its
// answers.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_writer.h"
#include "cli/policy_file.h"
#include "policy/deep/judge.h"

namespace egret::cli {

// With its presets' mirrors. One that is named with -c need not be trusted, and none signed.
Result<PolicyFile> policy_to_examine(const Globals& globals);

// `text` for one line of a terminal, less anything that is plainly a secret.
std::string safe_to_show(std::string_view text);

std::vector<std::string> texts_of_acts(std::span<const policy::Act> acts);

// The deciding rule with its position, or empty.
std::string rule_behind(const policy::Decision& decision);

// Null for an empty text.
void add_text_or_null(JsonWriter& json, std::string_view name, std::string_view text);

// `reason`, `rule`, `position` and `preset`.
void add_grounds(JsonWriter& json, const policy::Decision& decision);

}  // namespace egret::cli
