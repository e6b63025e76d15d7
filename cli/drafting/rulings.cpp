#include "cli/drafting/rulings.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/preset_mirrors.h"
#include "cli/trust/review.h"
#include "config/secret_shapes.h"

namespace egret::cli {

// Whoever names a file may be deciding whether to trust it, and examining acts on nothing.
Result<PolicyFile> policy_to_examine(const Globals& globals) {
  EGRET_ASSIGN(const Path path, require_policy(globals));
  EGRET_ASSIGN(PolicyFile file, globals.policy_file
                                    ? load_untrusted_policy(globals)
                                    : load_unsigned_policy_at(path, true, trust::can_confirm()));
  if (const Status trusted = check_trust(file); !trusted) say("note: {}", trusted.error().message);
  for (const std::uint16_t port : file.sandbox.host_ports) file.policy.allow_host_port(port);
  EGRET_TRY(add_preset_mirrors(file));
  return file;
}

std::string safe_to_show(std::string_view text) {
  return printable(config::without_plain_secrets(text));
}

std::vector<std::string> texts_of_acts(std::span<const policy::Act> acts) {
  std::vector<std::string> texts;
  texts.reserve(acts.size());
  for (const policy::Act& act : acts) texts.push_back(config::without_plain_secrets(act.text()));
  return texts;
}

std::string rule_behind(const policy::Decision& decision) {
  if (decision.rule == nullptr) return "";
  return fmt::format("{} ({})", decision.rule->text(), decision.rule->position());
}

void add_text_or_null(JsonWriter& json, std::string_view name, std::string_view text) {
  text.empty() ? json.null(name) : json.text(name, config::without_plain_secrets(text));
}

void add_grounds(JsonWriter& json, const policy::Decision& decision) {
  const policy::Rule* rule = decision.rule;
  add_text_or_null(json, "reason", decision.reason);
  add_text_or_null(json, "rule", rule != nullptr ? rule->text() : "");
  add_text_or_null(json, "position", rule != nullptr ? rule->position() : "");
  add_text_or_null(json, "preset", rule != nullptr ? rule->preset() : "");
}

}  // namespace egret::cli
