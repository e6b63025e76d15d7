#include <sys/stat.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/policy_file.h"
#include "cli/policy_reader.h"
#include "cli/sharing/schema.h"
#include "cli/trust/store.h"
#include "config/embedded.h"

namespace egret::cli {
namespace {

constexpr std::string_view profiles_folder = "profiles";
constexpr std::string_view default_profile = "generic";

mode_t ordinary_file_mode() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return 0666 & ~mask;
}

// `option` is what a command needs in order to mean this policy.
void say_next_step(const PolicyFile& policy, const Path& path, std::string_view option) {
  if (policy.command.empty()) {
    say("wrote and trusted {}, which allows nothing yet", shown_path(path));
    say("next: `egret allow{0} example.com`, then `egret run{0} curl https://example.com`", option);
    return;
  }
  std::string steps;
  for (const auto& credential : policy.credentials) {
    steps += fmt::format("`egret vault add {}`, then ", credential.name);
  }
  say("wrote and trusted {}, which lets {} reach its model and nothing else", shown_path(path),
      policy.command.front());
  say("next: {}`egret run{}`", steps, option);
}

Result<int> write_profile(const Globals& globals, std::string_view name) {
  EGRET_ASSIGN(const auto profile, config::find_embedded(profiles_folder, name, "profile"));
  const Globals here{.policy_file = globals.policy_file.value_or(std::string(policy_file_name))};
  EGRET_ASSIGN(const Path path, require_policy(here));
  EGRET_ASSIGN(std::string text, schema_comment());
  text += profile.text;
  EGRET_ASSIGN(const PolicyFile policy, parse_policy(text, path, false));

  EGRET_ASSIGN(const auto store, trust::Store::open());
  EGRET_ASSIGN(const bool made, create_file_once(path, text, ordinary_file_mode()));
  if (!made) {
    return error("{} already exists, and stays as it is; edit it, or remove it to start afresh",
                 shown_path(path));
  }
  EGRET_TRY(store.save(policy.snapshot, trust::Standing::trusted));

  say_next_step(policy, path, globals.policy_file ? " -c " + shell_quote(shown_path(path)) : "");
  return exit_success;
}

std::vector<std::string_view> profile_names() {
  std::vector<std::string_view> names;
  for (const auto& profile : config::embedded_files(profiles_folder)) {
    names.push_back(profile.name());
  }
  return names;
}

}  // namespace

Command init_command() {
  const auto profile = std::make_shared<std::optional<std::string>>();
  const auto names = profile_names();
  const auto help = fmt::format("The agent to write it for: {} (default: {})",
                                fmt::join(names, ", "), default_profile);
  return {.name = "init",
          .summary = "Write a short, commented egret.yaml",
          .parameters = {{"--profile", profile.get(), help, "NAME", names}},
          .run = [profile](const Globals& globals) {
            return write_profile(globals, profile->value_or(std::string(default_profile)));
          }};
}

}  // namespace egret::cli
