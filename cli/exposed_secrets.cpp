#include "cli/exposed_secrets.h"

#include <algorithm>

#include "base/environment.h"
#include "base/text.h"
#include "cli/password.h"
#include "vault/env_files.h"
#include "vault/sources.h"

namespace egret::cli {
namespace {

// Whether `pattern`, in whose names `*` is any text, is `file` or a folder above it.
bool hide_entry_covers(const Path& pattern, const Path& file) {
  const auto fits = [](const Path& wanted, const Path& name) {
    return glob_matches(wanted.native(), name.native());
  };
  return std::mismatch(pattern.begin(), pattern.end(), file.begin(), file.end(), fits).first ==
         pattern.end();
}

// What a run of `policy` would hide: `sandbox.hide`, and the files that secrets come from.
std::vector<Path> paths_hidden_by(const PolicyFile& policy, const Path& workspace) {
  std::vector<Path> hidden = vault_password_files();
  for (const Path& path : policy.sandbox.hidden) hidden.push_back(workspace / path);
  for (const auto& spec : policy.credentials) {
    std::ranges::copy(spec.secret_files(), std::back_inserter(hidden));
  }
  return hidden;
}

}  // namespace

std::vector<std::string> warn_of_exposed_secrets(const std::vector<vault::Credential>& credentials,
                                                 const Path& workspace,
                                                 const std::function<bool(const Path&)>& visible) {
  std::vector<std::string> warnings;
  for (const auto& exposure : vault::find_exposures(credentials, workspace, visible)) {
    warnings.push_back(fmt::format(
        "{0}:{1}: the agent can read the real value of credential {2} here; remove it, or add "
        "{0} to `sandbox.hide`",
        printable(exposure.file.native()), exposure.line, exposure.credential));
  }
  return warnings;
}

std::vector<std::string> warn_of_exposed_secrets(const PolicyFile& policy, const Path& workspace) {
  const auto state = state_folder();
  if (!state) return {};
  const auto credentials =
      vault::Sources(*state, vault_password_without_prompt, {}).at_hand(policy.credentials);
  const auto hidden = paths_hidden_by(policy, workspace);
  return warn_of_exposed_secrets(credentials, workspace, [&hidden](const Path& file) {
    return std::none_of(hidden.begin(), hidden.end(),
                        [&file](const Path& pattern) { return hide_entry_covers(pattern, file); });
  });
}

}  // namespace egret::cli
