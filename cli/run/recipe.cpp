#include "cli/run/recipe.h"

#include "base/encoding.h"
#include "base/text.h"

namespace egret::cli {

// In hex, since JSON cannot hold every name and argument. A login is for one run alone.
void Recipe::write(const Globals& globals, const RunOptions& options, control::Message& details) {
  const auto keep = [&details](std::string_view name, const std::optional<std::string>& value) {
    if (value) details.set(name, to_hex(*value));
  };
  std::error_code ignored;  // With no folder, it cannot be restarted.
  keep("restart_folder", std::filesystem::current_path(ignored));
  keep("restart_policy", globals.policy_file);
  keep("restart_workspace", options.workspace);
  keep("restart_backend", options.backend);
  keep("restart_image", options.image);
  for (auto [name, words] :
       {std::pair("restart_allow", options.allow), std::pair("restart_command", options.command)}) {
    for (std::string& word : words) word = to_hex(word);
    details.set(name, std::move(words));
  }
}

Recipe Recipe::read(const control::Message& details) {
  const auto kept = [&details](std::string_view name) {
    return details.find(name) != nullptr ? from_hex(details.text(name)) : std::nullopt;
  };
  const auto kept_words = [&details](std::string_view name) {
    auto words = control::list_in(details, name);
    for (std::string& word : words) word = from_hex(word).value_or("");
    return words;
  };
  Recipe recipe{.folder = kept("restart_folder").value_or(""),
                .globals = {.policy_file = kept("restart_policy")},
                .options = {.allow = kept_words("restart_allow"),
                            .workspace = kept("restart_workspace"),
                            .backend = kept("restart_backend"),
                            .image = kept("restart_image"),
                            .detach = true,
                            .command = kept_words("restart_command")}};
  if (!details.text("name").empty()) recipe.options.name = details.text("name");
  return recipe;
}

// The agent may have put a link in its place, to have another folder for its workspace.
Status Recipe::enter_folder() const {
  if (::chdir(folder.c_str()) != 0)
    return system_error("cannot enter {}", printable(folder.native()));
  std::error_code ignored;
  if (std::filesystem::current_path(ignored) == folder) return {};
  return error("{}, where the run was started, now leads elsewhere; start it afresh",
               printable(folder.native()));
}

}  // namespace egret::cli
