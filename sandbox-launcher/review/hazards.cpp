#include "sandbox-launcher/review/hazards.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sandbox-launcher/git/config.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::review {
namespace {

struct KnownNames {
  std::string_view what;
  std::string_view patterns;  // Each is the end of a path, or of a folder that holds it.
};

constexpr std::string_view a_git_hook = "a git hook";

constexpr std::array<KnownNames, 8> known_names{{
    {a_git_hook,
     ".git/hooks .git/*/hooks .husky .githooks .lefthook lefthook*.y*ml .lefthook*.y*ml "
     ".pre-commit-config.y*ml .lintstagedrc*"},
    {"git's settings",
     ".git/config* .git/*/config .git/*/config.worktree .git/commondir .git/*/commondir "
     ".git/*/attributes .git/*/alternates .git/*rebase-merge .gitattributes .gitmodules "
     ".gitconfig"},
    {"a CI job",
     ".github/workflows .github/actions .gitlab-ci.yml .gitlab/ci .circleci jenkinsfile* "
     "azure-pipelines.y*ml .travis.yml .buildkite bitbucket-pipelines.yml .drone.yml .woodpecker* "
     ".forgejo/workflows .gitea/workflows cloudbuild.y*ml buildspec.y*ml"},
    {"an editor's tasks",
     ".vscode .idea .run .zed .devcontainer .devcontainer.json *.code-workspace .exrc .nvimrc "
     ".nvim.lua .vimrc .dir-locals.el *.sublime-project"},
    {"an agent's settings", ".claude .mcp.json .cursor .codex .gemini"},
    {"an egret policy", "egret.y*ml"},
    {"a shell's settings",
     ".envrc mise.toml .mise.toml .bashrc .bash_profile .profile .zshrc .zshenv .zprofile "
     "bin/activate"},
    {"a build script",
     "makefile gnumakefile justfile taskfile.y*ml package.json .npmrc .yarnrc* .pnpmfile.cjs "
     "setup.py *.pth sitecustomize.py conftest.py build.rs .cargo/config* gradlew mvnw"},
}};

}  // namespace

// Letter case means nothing on some file systems.
std::string_view what_runs(std::string_view path) {
  const std::string whole = "/" + to_lower(path);
  if (whole.ends_with("/.git")) return "git's settings";
  if (whole.ends_with(".sample")) return "";
  for (const KnownNames& known : known_names) {
    for (const std::string_view pattern : split(known.patterns, ' ')) {
      const std::string anywhere = fmt::format("*/{}/*", pattern);
      if (glob_matches(anywhere, whole + "/")) return known.what;
    }
  }
  return "";
}

// After a name, which could be a link itself, `..` may go anywhere.
bool leads_outside(const std::string& path, const std::string& text) {
  if (text.starts_with('/')) return true;
  auto depth = std::ranges::count(path, '/');
  for (const std::string_view name : split(text, '/')) {
    if (name == ".." && depth-- <= 0) return true;
    if (name != ".." && name != "." && !name.empty()) depth = 0;
  }
  return false;
}

Hazards::Hazards(const Path& workspace) {
  std::vector<Path> places{workspace / ".git/hooks"};
  for (const GitSetting& setting : read_git_config(workspace / ".git/config")) {
    if (setting.name() == "core.hookspath" && setting.value)
      places.push_back(workspace / *setting.value);
  }
  for (const Path& folder : std::vector(places)) {
    for (const std::string& name : names_in(folder)) places.push_back(folder / name);
  }
  for (const Path& place : places) {
    const auto rest = below(resolve(place).path, workspace);
    if (rest && !rest->empty()) hooks_.insert(*rest);
  }
}

std::string_view Hazards::what_runs(const Change& change) const {
  if (!change.after.has_contents()) return "";
  const auto holds_it = [&change](const Path& hook) { return is_within(change.path, hook); };
  return std::ranges::any_of(hooks_, holds_it) ? a_git_hook : review::what_runs(change.path);
}

}  // namespace egret::sandbox::review
