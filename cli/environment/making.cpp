#include "cli/environment/making.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/remove_tree.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/environment/build_policy.h"
#include "cli/environment/build_process.h"
#include "sandbox-launcher/environment/tree.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/overlay.h"

namespace egret::cli {
namespace {

using MakingStage = sandbox::EnvironmentUse::Stage;

constexpr const char* node_packages = "node_modules";

RunOptions options_for_making(const Needs& needs, MakingStage stage, const CacheEntry& draft) {
  RunOptions options = needs.options;
  options.environment = {.use = {stage, draft.tree(), draft.scratch() / "home"},
                         .phantoms_file = draft.phantoms_file(),
                         .secret_files = needs.request.secret_files,
                         .secret_variables = needs.request.secret_variables};
  return options;
}

// The workspace's own node_modules is left out, so that npm installs a whole one.
Status make_build_overlay(const Path& changes, const Path& workspace) {
  struct statfs system {};
  if (::statfs(changes.parent_path().c_str(), &system) == 0 &&
      (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == NFS_SUPER_MAGIC)) {
    return error("the state folder's file system cannot hold an overlay");
  }
  if (sandbox::below(changes, workspace)) return error("the state folder is inside it");
  EGRET_TRY(sandbox::make_overlay_folders(changes, workspace));
  if (!sandbox::is_folder(workspace / node_packages)) return {};
  const Path cover = changes / sandbox::written_folder / node_packages;
  if (::mkdir(cover.c_str(), 0755) != 0 ||
      ::setxattr(cover.c_str(), sandbox::opaque_attribute, "y", 1, 0) != 0) {
    return system_error("cannot make {}", sandbox::shown(cover));
  }
  return {};
}

// Of what a build wrote in the workspace, only Node's packages can be found from elsewhere.
Status keep_node_packages(const Path& written, const Path& tree) {
  ::chmod(written.c_str(), 0700);
  ::chmod(tree.c_str(), 0755);
  const Path packages = written / node_packages;
  if (const auto place = sandbox::open_place(packages); place && sandbox::is_folder_place(*place)) {
    ::chmod(packages.c_str(), 0755);
    const bool was_empty = ::rmdir(packages.c_str()) == 0;
    if (!was_empty && ::rename(packages.c_str(), (tree / node_packages).c_str()) != 0)
      return system_error("cannot keep its {}", node_packages);
  }
  constexpr std::size_t most_named = 5;
  auto dropped = names_in(written);
  std::erase(dropped, ".git");  // egret's own guard writes there.
  if (dropped.empty()) return {};
  const bool has_more = dropped.size() > most_named;
  if (has_more) dropped.resize(most_named);
  say("warning: a build cannot change the workspace, so its changes to {}{} were dropped; install "
      "into {}",
      printable(fmt::to_string(fmt::join(dropped, ", "))), has_more ? " and more" : "",
      sandbox::environment_folder);
  return {};
}

Status build_in_tree(const Needs& needs, PolicyFile policy, const CacheEntry& draft,
                     const CacheEntry* runtime, CacheRecord& record) {
  RunOptions options = options_for_making(needs, MakingStage::build, draft);
  if (runtime != nullptr) EGRET_TRY(sandbox::copy_tree(runtime->tree(), draft.tree()));
  const Path changes = draft.scratch() / "changes";
  const Status overlaid = make_build_overlay(changes, needs.plan.workspace);
  if (overlaid) {
    policy.sandbox.workspace_mode = sandbox::WorkspaceMode::review;
    options.environment.changes_folder = changes;
  } else {
    say("warning: the workspace is read-only for the build: {}", overlaid.error().message);
    policy.sandbox.workspace_mode = sandbox::WorkspaceMode::read_only;
  }
  EGRET_TRY(run_apart(std::move(policy), options));
  if (overlaid) EGRET_TRY(keep_node_packages(changes / sandbox::written_folder, draft.tree()));
  EGRET_ASSIGN(record.size, sandbox::settle_tree(draft.tree()));
  return {};
}

Status build_in_layer(const Needs& needs, PolicyFile policy, const CacheEntry& draft,
                      const CacheEntry* runtime, CacheRecord& record) {
  EGRET_ASSIGN(sandbox::Image image, needs.base_image());
  EGRET_ASSIGN(const auto layer, draft.claim_layer(image.engine));
  record.base_image = image.id;
  image.build_container = layer.container();
  RunOptions options = options_for_making(needs, MakingStage::build, draft);
  options.environment.use.tree = runtime != nullptr ? runtime->tree() : Path();
  options.environment.image = std::move(image);
  policy.sandbox.workspace_mode = sandbox::WorkspaceMode::read_only;
  EGRET_TRY(run_apart(std::move(policy), options));
  EGRET_ASSIGN(const auto made, layer.commit(needs.plan.backend));
  record.image = made.id;
  record.size = made.size;
  return {};
}

}  // namespace

Result<CacheEntry> install_runtime(const Needs& needs, const std::string& slot) {
  EGRET_ASSIGN(PolicyFile policy, policy_to_install(needs));
  EGRET_ASSIGN(CacheEntry draft, needs.cache.begin(slot));
  say("installing the runtime: {}", needs.runtime_text());
  // micromamba takes no folder that exists, as a mount point does, unless it has this mark.
  EGRET_TRY(make_private_folder(draft.tree() / "conda-meta"));
  EGRET_TRY(open_file(draft.tree() / "conda-meta/history", O_WRONLY | O_CREAT));
  Status ran = run_apart(std::move(policy), options_for_making(needs, MakingStage::install, draft));
  if (ran) ran = remove_tree(draft.tree() / downloads_folder);
  const auto size = ran ? sandbox::settle_tree(draft.tree()) : ran.error();
  if (!size) {
    return error(
        "micromamba did not install {}: {}{}", needs.runtime_text(), size.error().message,
        needs.plan.in_container() ? ". If it could not start, choose an image with glibc" : "");
  }
  EGRET_TRY(draft.finish({.kind = "runtime", .runtime = needs.runtime_text(), .size = *size}));
  needs.cache.retire(slot, draft.name());
  return draft;
}

Status build_environment(const Needs& needs, const CacheEntry* runtime) {
  EGRET_ASSIGN(PolicyFile policy, policy_to_build(needs));
  EGRET_ASSIGN(CacheEntry draft, needs.cache.begin(needs.own_slot()));
  say("building the environment of {}", printable(needs.policy.agent));
  CacheRecord record{.kind = "build",
                     .policy = needs.policy.path.value_or(""),
                     .runtime = needs.runtime_text(),
                     .runtime_entry = runtime != nullptr ? runtime->name() : ""};
  const auto build = needs.plan.in_container() ? build_in_layer : build_in_tree;
  if (const Status built = build(needs, std::move(policy), draft, runtime, record); !built) {
    return error(
        "the build failed: {}. Nothing of it is kept, and earlier builds stay as they were",
        built.error().message);
  }
  EGRET_ASSIGN(const auto inputs, read_inputs(needs.policy.sandbox.build.value(), needs.plan));
  if (inputs != needs.inputs) return error("the build's inputs changed while it ran; try again");
  EGRET_TRY(draft.finish(std::move(record)));
  needs.cache.retire(needs.own_slot(), draft.name());
  return {};
}

}  // namespace egret::cli
