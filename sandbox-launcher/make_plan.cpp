#include <sys/stat.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/environment.h"
#include "sandbox-launcher/docker/image_layout.h"
#include "sandbox-launcher/dotfiles.h"
#include "sandbox-launcher/environment/furnishing.h"
#include "sandbox-launcher/git/identity.h"
#include "sandbox-launcher/git/repository.h"
#include "sandbox-launcher/layout.h"
#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/ssh_settings.h"
#include "sandbox-launcher/system_folders.h"
#include "sandbox-launcher/system_secrets.h"
#include "sandbox-launcher/toolchains.h"
#include "sandbox-launcher/trust_stores.h"
#include "sandbox-launcher/variables.h"
#include "sandbox-launcher/wrappers.h"

namespace egret::sandbox {
namespace {

// The host's paths that a plan is built around.
struct Places {
  Path current;
  Path home_as_written;
  Resolved home;
  Resolved workspace;
  Path state;
};

bool has_project(const PlanRequest& request) {
  return request.environment.stage != EnvironmentUse::Stage::install;
}

Result<Resolved> choose_workspace(const PlanRequest& request, const Places& places) {
  if (!has_project(request)) return places.home;
  const auto named = request.workspace_flag ? request.workspace_flag : request.settings.workspace;
  const bool beside_policy = request.policy_discovered && request.policy_file;
  const Path chosen =
      places.current / named.value_or(beside_policy ? request.policy_file->parent_path() : "");
  Resolved workspace = resolve(chosen);
  if (!is_folder(workspace.path)) return error("the workspace {} is not a folder", shown(chosen));
  if (!named && below(places.home.path, workspace.path)) {
    return error(
        "the workspace would be {0}, and the agent could read and change all of it. Start in a "
        "project's folder, or ask for this one by name with -w {0}",
        shown(workspace.path));
  }
  return workspace;
}

Result<Places> find_places(const PlanRequest& request) {
  Places places;
  std::error_code failure;
  places.current = std::filesystem::current_path(failure);
  if (failure) return errno_error(failure.value(), "cannot find the current folder");
  EGRET_ASSIGN(places.home_as_written, user_home());
  // Containers give an account without a home this one, and the root cannot be private.
  if (resolve(places.home_as_written).path == "/") places.home_as_written = "/home/agent";
  // An image lacks the links that lead there.
  if (request.settings.backend.value_or(Backend::netns) != Backend::netns) {
    places.home_as_written = resolve(places.home_as_written).path;
  }
  places.home = resolve(places.home_as_written);
  places.state = resolve(places.current / request.state_folder).path;
  EGRET_ASSIGN(places.workspace, choose_workspace(request, places));
  return places;
}

std::vector<Path> agent_places(const PlanRequest& request, const Places& places) {
  const Settings& settings = request.settings;
  std::vector<Path> paths{places.workspace.path};
  // `-w` does not undo what earlier runs left in the policy's usual workspace.
  if (settings.workspace) {
    paths.push_back(resolve(places.current / *settings.workspace).path);
  } else if (request.policy_discovered && request.policy_file) {
    const Path usual = resolve(request.policy_file->parent_path()).path;
    if (!below(places.home.path, usual)) paths.push_back(usual);
  }
  for (const auto& shared : settings.writable) paths.push_back(resolve(shared.from).path);
  return paths;
}

void mount_private_home(Layout& layout, const PlanRequest& request, const Places& places) {
  Path owner = places.workspace.path;
  if (const auto& policy = request.policy_file) {
    owner = resolve(policy->parent_path()).path / policy->filename();
  }
  Mount home{.kind = Mount::Kind::home,
             .target = places.home.path,
             .source = places.state / "homes" / sha256(owner.native()).hex().substr(0, 32),
             .writable = true,
             .reason = "HOME"};
  if (request.environment.is_being_made()) home.source = request.environment.home;
  // Root's files would be left on the host, where the user could not remove them.
  if (request.image.is_being_built()) {
    home.kind = Mount::Kind::memory;
    home.source.clear();
    for (const auto& [name, text] : request.home_files) home.contents[name] = text;
  }
  layout.mount(std::move(home));
  layout.link(places.home.links);
}

// Why the policy or the operator cannot have `path` as either end of a mount.
std::optional<std::string> objection_to(const Resolved& path, const Layout& layout) {
  if (const Link* link = layout.planted_link(path)) {
    return fmt::format("{} is a link that an agent could have made; if you mean {}, name that",
                       shown(link->path), shown(path.path));
  }
  const bool in_devices = below(path.path, "/dev") && !below(path.path, "/dev/shm");
  if (in_devices || below(path.path, "/proc") || below(path.path, "/sys") ||
      below(path.path, files_folder) || path.path == "/run") {
    return fmt::format("{} cannot be shared: the sandbox has its own", shown(path.path));
  }
  return std::nullopt;
}

Status mount_shared_path(Layout& layout, const SharedPath& shared, bool writable,
                         const Places& places) {
  const Resolved from = resolve(shared.from);
  const Resolved to = shared.to ? resolve(*shared.to) : from;
  for (const Resolved* end : {&from, &to}) {
    if (const auto objection = objection_to(*end, layout)) {
      return error("{}: {}", shared.position, *objection);
    }
  }
  if (!from.exists) {
    return error("{}: {} does not exist or is out of your reach; make it, or take it out",
                 shared.position, shown(shared.from));
  }
  if (below(from.path, places.state)) {
    return error("{}: {} is in egret's state folder, which no agent may see", shared.position,
                 shown(shared.from));
  }
  if (to.path != from.path && below(places.workspace.path, to.path)) {
    return error("{}: {} would take the place of the workspace; choose another `to`",
                 shared.position, shown(to.path));
  }
  if (to.path == places.workspace.path && !layout.plan().mount_holding(to.path).changes.empty()) {
    return error("{}: {} is the workspace, whose changes are kept apart; take it out",
                 shared.position, shown(to.path));
  }
  layout.mount({.target = to.path,
                .source = from.path,
                .writable = writable,
                .reason = writable ? "sandbox.write" : "sandbox.read"});
  layout.link(to.links);
  return {};
}

Status mount_dotfiles(Layout& layout, const Settings& settings, const Places& places) {
  for (const auto& dotfile : settings.dotfiles) {
    if (!is_present(dotfile.from)) continue;
    if (const auto reason = reason_to_withhold(dotfile.from)) {
      layout.warn(fmt::format(
          "{} is left out: {}. To show it anyway, move it from `dotfiles` to `read` at {}",
          shown(dotfile.from), *reason, dotfile.position));
    } else {
      EGRET_TRY(mount_shared_path(layout, dotfile, false, places));
    }
  }
  return {};
}

Status mount_workspace(Layout& layout, const PlanRequest& request, const Places& places) {
  const Resolved& workspace = places.workspace;
  if (const auto objection = objection_to(workspace, layout)) {
    return error("cannot use this workspace: {}", *objection);
  }
  const WorkspaceMode mode = request.settings.workspace_mode;
  const bool is_apart = mode == WorkspaceMode::review;
  if (is_apart && layout.plan().in_container()) {
    return error(
        "`workspace_mode: review` does not work with the {} backend; use netns, or another mode",
        name_of(layout.plan().backend));
  }
  if (is_apart && below(places.state, workspace.path)) {
    return error(
        "the changes to {} would be kept in the state folder, which is inside it; set EGRET_HOME "
        "to a folder elsewhere",
        shown(workspace.path));
  }
  layout.mount({.target = workspace.path,
                .source = workspace.path,
                .writable = mode != WorkspaceMode::read_only,
                .reason = "the workspace",
                .changes = is_apart ? request.changes_folder : Path()});
  layout.link(workspace.links);
  return {};
}

Status mount_what_was_asked(Layout& layout, const Settings& settings, const Places& places) {
  // A path in both lists ends up read-only.
  for (const auto& shared : settings.writable) {
    EGRET_TRY(mount_shared_path(layout, shared, true, places));
  }
  for (const auto& shared : settings.readable) {
    EGRET_TRY(mount_shared_path(layout, shared, false, places));
  }
  return mount_dotfiles(layout, settings, places);
}

// Unlike a pipe, a file is not used up by egret's reading it.
bool is_standard_input(const Path& file) {
  struct stat named {};
  struct stat input {};
  return ::stat(file.c_str(), &named) == 0 && S_ISREG(named.st_mode) &&
         ::fstat(STDIN_FILENO, &input) == 0 && named.st_dev == input.st_dev &&
         named.st_ino == input.st_ino;
}

Status cover_what_was_asked(Layout& layout, const PlanRequest& request, const Places& places) {
  for (const auto& file : request.protected_files) {
    EGRET_TRY(layout.protect(places.current / file, "the policy"));
  }
  for (const auto& file : request.secret_files) {
    const Path path = places.current / file;
    if (is_standard_input(path)) {
      return error(
          "{} holds a secret, and the command would get it as its standard input; pipe it in, or "
          "name the file itself and take away the `<`",
          shown(path));
    }
    // A named pipe too: a password manager serves the value to whoever opens it.
    if (!is_folder(path)) EGRET_TRY(layout.hide(path, "holds a secret"));
  }
  for (const auto& pattern : request.settings.hidden) {
    EGRET_TRY(layout.hide_matches(places.workspace.path / pattern, "sandbox.hide"));
  }
  EGRET_TRY(layout.hide(places.current / request.state_folder, "the state folder"));
  // EGRET_HOME may name another for this run, but the usual one holds a vault all the same.
  const Path usual = places.home.path / ".local/state/egret";
  if (is_present(usual)) EGRET_TRY(layout.hide(usual, "a state folder"));
  return {};
}

void add_client_files(Layout& layout, const std::vector<ClientFile>& files) {
  for (const ClientFile& file : files) {
    const Path inside = layout.add_file(file.name, file.contents);
    for (const Path& path : file.replaces) layout.replace(path, file.name);
    if (file.linked_from.empty()) continue;
    if (layout.plan().in_container()) {
      layout.replace_in_image(file.linked_from, file.name);
    } else {
      layout.link({{file.linked_from, inside}});
    }
  }
}

Status check_backend(Layout& layout, const Settings& settings) {
  const SandboxPlan& plan = layout.plan();
  if (!settings.backend && !settings.image.empty()) {
    layout.warn(
        "sandbox.image takes effect only with the backend docker or gvisor, and none is named");
  }
  if (plan.in_container() && settings.nested) {
    return error("sandbox.nested does not work with the {} backend; use netns, or take it out",
                 name_of(plan.backend));
  }
  return {};
}

Status check_root(Layout& layout, const Settings& settings, const Places& places) {
  if (::geteuid() != 0) return {};
  if (settings.nested) {
    return error(
        "sandbox.nested is not safe for root, who could mount a writable /proc/sys; run egret as "
        "an ordinary user");
  }
  struct stat info {};
  if (::stat(places.workspace.path.c_str(), &info) == 0 && info.st_uid != 0) {
    layout.warn(fmt::format(
        "{} belongs to user {}, and root has no special rights inside; run egret as that user",
        shown(places.workspace.path), info.st_uid));
  }
  return {};
}

Status add_home_files(SandboxPlan& plan, const std::map<Path, std::string>& files,
                      const Path& home) {
  for (const auto& [name, text] : files) {
    const Path path = home / name;
    const Mount& holder = plan.mount_holding(path);
    if (holder.contents.contains(name)) continue;
    if (holder.kind != Mount::Kind::home) {
      return error("a credential's file cannot be written at {}, which is the host's own ({})",
                   shown(path), holder.reason);
    }
    plan.home_files[path] = text;
  }
  return {};
}

}  // namespace

Result<SandboxPlan> make_plan(const PlanRequest& request) {
  if (request.command.empty()) return error("there is no command to run");
  const Settings& settings = request.settings;
  EGRET_ASSIGN(const Places places, find_places(request));

  SandboxPlan plan{.command = request.command, .workspace = places.workspace.path};

  plan.nested = settings.nested;
  plan.bounds = request.bounds;
  plan.services = settings.services;
  plan.git_baselines = places.state / "git";
  plan.backend = settings.backend.value_or(Backend::netns);
  plan.image = request.image;
  plan.container_folders = places.state / "containers";
  for (const auto& file : request.protected_files) {
    plan.policy_files.push_back(resolve(places.current / file).path);
  }
  Layout layout(plan, agent_places(request, places), request.places_that_held);
  EGRET_TRY(check_backend(layout, settings));
  EGRET_TRY(check_root(layout, settings, places));

  if (plan.in_container()) {
    docker::mount_image(layout);
  } else {
    mount_host_programs(layout);
  }
  mount_system_folders(layout);
  mount_private_home(layout, request, places);
  if (has_project(request)) EGRET_TRY(mount_workspace(layout, request, places));
  EGRET_TRY(mount_what_was_asked(layout, settings, places));
  EGRET_TRY(mount_environment(layout, request.environment));
  std::optional<Path> git_folder;
  std::vector<Path> toolchain_secrets;
  if (has_project(request)) {
    git_folder = mount_git_metadata(layout);
    if (!plan.in_container()) toolchain_secrets = mount_toolchains(layout, places.home.path);
    mount_worktree_pointers(layout, git_folder);
    EGRET_TRY(protect_repositories(layout, git_folder));
  }
  for (const auto& file : toolchain_secrets) {
    EGRET_TRY(layout.hide(file, "a toolchain's credentials"));
  }
  for (const Path& path : request.system_secrets ? request.system_secrets() : system_secrets()) {
    EGRET_TRY(layout.hide(path, "a system secret", Cover::Kind::unreadable));
  }
  EGRET_TRY(cover_what_was_asked(layout, request, places));
  replace_name_service(layout);
  add_client_files(layout, request.client_files);
  if (!plan.in_container()) replace_ssh_includes(layout);
  EGRET_ASSIGN(const Path bundle, replace_roots(layout, request.ca_certificate));
  replace_java_roots(layout, bundle);
  mount_nss_database(layout, places.home.path, request.nss_database);
  if (plan.in_container()) EGRET_TRY(docker::furnish_image(layout, places.home_as_written));

  const bool stays = below(places.current, plan.workspace) && layout.shows(places.current) &&
                     !request.environment.is_being_made();
  plan.working_folder = stays ? places.current : plan.workspace;
  Variables own = gateway_variables(fmt::format("http://127.0.0.1:{}", proxy_port), bundle);
  own["HOME"] = places.home_as_written;
  own["PWD"] = plan.working_folder;
  own["GIT_CONFIG_SYSTEM"] = layout.add_file(
      "gitconfig", git_identity(places.home.path, git_folder.value_or(plan.workspace / ".git")) +
                       request.git_settings);
  for (const Service& service : settings.services) {
    for (const auto& [name, value] : service.exports) own[name] = value;
  }
  auto home_files = request.home_files;
  const std::string programs =
      point_at_environment(layout, request.environment, places.home.path, own, home_files);
  plan.environment = make_environment(request, layout, own);
  plan.environment["PATH"].insert(0, programs);
  if (plan.image.is_being_built()) bare_image_for_build(plan, bundle);
  mount_wrappers(layout, settings.wrappers, plan.environment["PATH"]);

  layout.finish();
  EGRET_TRY(add_home_files(plan, home_files, places.home.path));
  return plan;
}

}  // namespace egret::sandbox
