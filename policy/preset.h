// Named sets of rules for well-known services. Each is a file in config/presets/.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"
#include "policy/rule.h"

namespace egret::policy {

struct DeepRule;

struct Preset {
  std::string name;
  std::string summary;
  std::string position;  // Where a policy asks for it. Its rules have the same.

  std::vector<Rule> rules;  // `allow`: in force wherever the preset is.
  std::vector<std::shared_ptr<const DeepRule>> deep_rules;  // Those of `allow` that are deep.
  std::vector<Rule> public_rules;  // `public`: for the public registry, unless mirrors replace it.
  std::vector<std::string> mirror_rules;  // `mirror`: `METHODS /PATH`, below each mirror's URL.

  config::Node credential;  // The `hosts`, `in` and `key_queries` of the service's key, if any.

  // An unknown name's error gives the nearest one.
  static Result<Preset> named(std::string_view name, std::string_view position = "");
  static std::vector<std::string_view> names();

  // The preset that an item of `allow` asks for, as `preset: NAME` or as `preset:NAME`, if any.
  static Result<std::optional<Preset>> read(const config::Node& item);

  bool takes_mirrors() const { return !mirror_rules.empty(); }
};

// The NAME of `preset:NAME`.
std::optional<std::string_view> preset_name_in(std::string_view text);

}  // namespace egret::policy
