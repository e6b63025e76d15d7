#include "sandbox-launcher/git/repository.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/environment.h"
#include "base/text.h"
#include "sandbox-launcher/git/config.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_pointer_bytes = 8192;
constexpr int max_module_depth = 16;
// The parts of a git folder that may be large, or hold a branch called `config`.
constexpr std::array<std::string_view, 5> git_stores{"objects", "refs", "logs", "lfs", "modules"};

// The path that one of git's one-line files holds after `prefix`.
std::optional<Resolved> read_pointer(const Path& file, std::string_view prefix = "") {
  if (!is_file(file)) return std::nullopt;
  const auto text = read_file(file, max_pointer_bytes);
  if (!text || !text->starts_with(prefix)) return std::nullopt;
  return resolve(file.parent_path() / trim(std::string_view(*text).substr(prefix.size())));
}

bool is_git_folder(const Path& folder) {
  return is_present(folder / "HEAD") && is_folder(folder / "objects");
}

// The folder with the objects, hooks and settings. For a worktree's, that is two levels up.
Path common_folder(const Path& git_folder) {
  const Path above = git_folder.parent_path();
  const bool linked = above.filename() == "worktrees" && is_git_folder(above.parent_path());
  return linked ? above.parent_path() : git_folder;
}

// The work tree that a worktree's or a submodule's git folder says it belongs to.
std::optional<Path> work_tree_of(const Path& git_folder) {
  if (common_folder(git_folder) != git_folder) {
    const auto pointer = read_pointer(git_folder / "gitdir");
    return pointer ? std::optional(pointer->path.parent_path()) : std::nullopt;
  }
  for (const auto& setting : read_git_config(git_folder / "config")) {
    if (setting.name() == "core.worktree" && setting.value) {
      return resolve(git_folder / *setting.value).path;
    }
  }
  return std::nullopt;
}

// An agent can remove a `config` that holds only harmless settings, but not `hooks`. A submodule's
// name may end in /hooks, though.
bool is_module_folder(const Path& folder) {
  return is_file(folder / "config") ||
         (is_folder(folder / "hooks") && !is_file(folder / "hooks/config"));
}

bool is_link(const Path& path) {
  std::error_code absent;
  return is_symlink(std::filesystem::symlink_status(path, absent));
}

class RepositoryProtector {
 public:
  RepositoryProtector(Layout& layout, Path home) : layout_(layout), home_(std::move(home)) {}

  Status protect_work_tree(const Path& work_tree) {
    const Path entry = work_tree / ".git";
    if (const auto locked = resolve(entry).locked) return locked_error(*locked);
    if (is_folder(entry)) {
      EGRET_TRY(layout_.pin(entry, "git"));
      return protect(resolve(entry).path);
    }
    const auto pointer = read_pointer(entry, "gitdir:");
    if (!pointer) return {};
    EGRET_TRY(layout_.protect(entry, "git"));
    for (const auto& link : pointer->links) EGRET_TRY(layout_.pin(link.path, "git"));
    return pointer->exists ? protect(common_folder(pointer->path)) : Status{};
  }

  Status protect(const Path& git_folder) {
    if (!seen_.insert(git_folder).second) return {};
    EGRET_TRY(guard(git_folder));
    const Path hooks = git_folder / "hooks";
    if (is_link(hooks)) EGRET_TRY(refuse_if_missing(hooks, git_folder));
    EGRET_TRY(layout_.protect(hooks, "git's hooks"));
    if (is_locked(git_folder / "worktrees")) return locked_error(git_folder / "worktrees");
    for (const auto& name : names_in(git_folder / "worktrees")) {
      const Path linked = git_folder / "worktrees" / name;
      if (!is_folder(linked)) continue;
      EGRET_TRY(guard(linked));
      // The next run finds the work tree by this.
      if (is_file(linked / "gitdir")) EGRET_TRY(layout_.protect(linked / "gitdir", "git"));
    }
    return protect_modules(git_folder / "modules", 0);
  }

 private:
  Status guard(const Path& git_folder) {
    EGRET_TRY(layout_.pin(git_folder, "git"));
    layout_.guard_git_folder(resolve(git_folder).path);
    if (const auto work_tree = work_tree_of(git_folder)) {
      const Path entry = *work_tree / ".git";
      if (is_file(entry) || resolve(entry).locked) EGRET_TRY(layout_.protect(entry, "git"));
    }
    for (const char* name : {"config", "config.worktree"}) {
      // The guard watches regular files in this folder. Settings from elsewhere are read-only.
      const Path file = git_folder / name;
      if (is_link(file)) {
        EGRET_TRY(refuse_if_missing(file, git_folder));
        EGRET_TRY(layout_.protect(file, "git's settings"));
      }
      EGRET_TRY(protect_included(file));
    }
    return {};
  }

  // A cover goes only on what exists, and by then the agent would have filled it.
  Status refuse_if_missing(const Path& path, const Path& named_in) const {
    const Resolved target = resolve(path);
    const auto writes = [&](const Mount& mount) {
      return mount.kind == Mount::Kind::host && mount.writable && below(target.path, mount.source);
    };
    if (target.exists || target.locked || std::ranges::none_of(layout_.plan().mounts, writes)) {
      return {};
    }
    return error(
        "{} does not exist, and your git would obey what the agent put there; make it, even empty, "
        "or take the reference to it out of {}",
        shown(target.path), shown(named_in));
  }

  Status protect_included(const Path& file) {
    if (is_locked(file)) return locked_error(file);
    for (const auto& setting : read_git_config(file)) {
      const auto included = included_file(setting, file, home_);
      if (!included || !seen_.insert(resolve(*included).path).second) continue;
      EGRET_TRY(refuse_if_missing(*included, file));
      EGRET_TRY(layout_.protect(*included, "git's settings"));
      EGRET_TRY(protect_included(*included));
    }
    return {};
  }

  // A submodule's name may have slashes in it. The search goes on below what looks like a
  // submodule, since an agent can make `vendor` look like one to shield `vendor/library`.
  Status protect_modules(const Path& folder, int depth) {
    if (is_locked(folder)) return locked_error(folder);
    if (depth > max_module_depth) return {};
    const bool in_module = depth > 0 && is_module_folder(folder);
    for (const auto& name : names_in(folder)) {
      const Path module = folder / name;
      if (!is_folder(module) || resolve(module).path != module) continue;
      if (is_locked(module)) return locked_error(module);
      if (is_module_folder(module)) EGRET_TRY(protect(module));
      if (in_module && std::ranges::count(git_stores, name) > 0) continue;
      EGRET_TRY(protect_modules(module, depth + 1));
    }
    return {};
  }

  Layout& layout_;
  Path home_;
  std::set<Path> seen_;
};

}  // namespace

std::optional<Path> mount_git_metadata(Layout& layout) {
  const Path workspace = layout.plan().workspace;
  const Path entry = workspace / ".git";
  if (is_folder(entry)) return resolve(entry).path;
  const auto pointer = read_pointer(entry, "gitdir:");
  if (!pointer) return std::nullopt;

  const Path common = common_folder(pointer->path);
  if (layout.shows(common)) return pointer->path;
  // An agent may have written the pointer in an earlier run, but not the answer to it.
  if (!is_git_folder(common) || work_tree_of(pointer->path) != workspace) {
    layout.warn(fmt::format(
        "{} points to {}, which does not point back, so git will not work inside. Run `git "
        "worktree repair`, or add that folder to sandbox.write",
        shown(entry), shown(pointer->path)));
    return std::nullopt;
  }
  // No overlay holds it, so a review would miss what was done to it.
  const Mount& holder = layout.plan().mount_holding(workspace);
  const bool writable = holder.writable && holder.changes.empty();
  layout.share({.path = common, .links = pointer->links}, writable, "the workspace's repository");
  return pointer->path;
}

void mount_worktree_pointers(Layout& layout, const std::optional<Path>& git_folder) {
  std::set<Path> repositories;
  if (git_folder) repositories.insert(common_folder(*git_folder));
  for (const auto& mount : layout.plan().mounts) {
    if (mount.kind == Mount::Kind::host && mount.writable) {
      repositories.insert(mount.source / ".git");
    }
  }
  for (const Path& repository : repositories) {
    for (const auto& name : names_in(repository / "worktrees")) {
      const Path linked = repository / "worktrees" / name;
      const auto pointer = read_pointer(linked / "gitdir");
      if (!pointer || !layout.plan().mount_holding(pointer->path).is_private()) continue;
      const auto answer = read_pointer(pointer->path, "gitdir:");
      if (answer && answer->path == linked && layout.shows(linked)) {
        layout.share(*pointer, false, "keeps git from pruning this worktree");
      }
    }
  }
}

Status protect_repositories(Layout& layout, const std::optional<Path>& git_folder) {
  EGRET_ASSIGN(Path home, user_home());
  RepositoryProtector protector(layout, std::move(home));
  for (const auto& mount : layout.plan().mounts) {
    if (mount.kind == Mount::Kind::host && mount.writable) {
      EGRET_TRY(protector.protect_work_tree(mount.source));
    }
  }
  return git_folder ? protector.protect(common_folder(*git_folder)) : Status{};
}

}  // namespace egret::sandbox
