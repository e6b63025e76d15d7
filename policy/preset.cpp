#include "policy/preset.h"

#include "base/text.h"
#include "config/embedded.h"
#include "policy/deep/deep_rule.h"

namespace egret::policy {
namespace {

constexpr std::string_view presets_folder = "presets";

Result<std::vector<Rule>> read_preset_rules(const config::Node& list, Preset& preset) {
  std::vector<Rule> rules;
  EGRET_ASSIGN(const auto items, list.items());
  for (const config::Node& item : items) {
    EGRET_ASSIGN(const auto deep, DeepRule::read(item, Effect::grant));
    if (deep) {
      preset.deep_rules.push_back(deep->from_preset(preset.name, preset.position));
      continue;
    }
    EGRET_ASSIGN(const auto some, Rule::read(item, Effect::grant));
    for (const Rule& rule : some) rules.push_back(rule.from_preset(preset.name, preset.position));
  }
  return rules;
}

// The name that an item of `allow` gives, if it is a preset.
Result<std::optional<std::string>> preset_name_of(const config::Node& item) {
  if (item.is_scalar()) {
    EGRET_ASSIGN(const std::string text, item.text());
    return std::optional<std::string>(preset_name_in(text));
  }
  if (!item.is_map()) return std::nullopt;
  EGRET_ASSIGN(const auto entries, item.entries());
  for (const config::Entry& entry : entries) {
    if (!iequals(entry.name, "preset")) continue;
    if (!item.expect_keys({"preset", "rate", "models", "provider_tools"})) {
      return item.error(
          "a preset takes no other key but `rate`, `models` and `provider_tools`; narrow it with "
          "`deny`");
    }
    if (!entry.value.is_scalar()) {
      return entry.key.error("write one name for each preset, like `- preset: github`");
    }
    EGRET_ASSIGN(const std::string name, entry.value.text());
    return std::string(trim(name));
  }
  return std::nullopt;
}

}  // namespace

Result<Preset> Preset::named(std::string_view name, std::string_view position) {
  EGRET_ASSIGN(const auto file, config::find_embedded(presets_folder, name, "preset"));
  EGRET_ASSIGN(const config::Node root, file.parse());
  EGRET_TRY(root.expect_keys({"summary", "allow", "public", "mirror", "credential"}));

  Preset preset{.name = std::string(file.name()),
                .position = std::string(position),
                .credential = root["credential"]};
  EGRET_ASSIGN(preset.summary, root["summary"].text());
  EGRET_ASSIGN(preset.rules, read_preset_rules(root["allow"], preset));
  EGRET_ASSIGN(preset.public_rules, read_preset_rules(root["public"], preset));
  EGRET_ASSIGN(preset.mirror_rules, root["mirror"].texts());
  return preset;
}

std::vector<std::string_view> Preset::names() {
  std::vector<std::string_view> names;
  for (const auto& file : config::embedded_files(presets_folder)) names.push_back(file.name());
  return names;
}

Result<std::optional<Preset>> Preset::read(const config::Node& item) {
  EGRET_ASSIGN(const auto name, preset_name_of(item));
  if (!name) return std::nullopt;
  auto preset = named(*name, item.position());
  if (!preset) return item.error(preset.error().message);
  return std::move(*preset);
}

std::optional<std::string_view> preset_name_in(std::string_view text) {
  constexpr std::string_view label = "preset:";
  text = trim(text);
  if (!istarts_with(text, label)) return std::nullopt;
  return trim(text.substr(label.size()));
}

}  // namespace egret::policy
