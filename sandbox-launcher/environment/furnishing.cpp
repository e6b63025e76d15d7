#include "sandbox-launcher/environment/furnishing.h"

#include <algorithm>

#include "base/text.h"

namespace egret::sandbox {
namespace {

using Stage = EnvironmentUse::Stage;

// Below the private HOME. ~/.local will not do: parts of it may be the host's.
constexpr std::string_view own_prefix_name = ".egret-packages";

bool tree_has(const Path& tree, const char* name) {
  return !tree.empty() && open_place(tree / name).ok();
}

// Each `lib/python3.N/site-packages` that the prefix may have.
std::vector<Path> site_folders_of(const Path& prefix) {
  std::vector<Path> folders;
  const auto libraries = open_place(prefix / "lib");
  if (!libraries || !is_folder_place(*libraries)) return folders;
  for (const std::string& name : names_in(prefix / "lib")) {
    constexpr std::string_view stem = "python3.";
    if (name.starts_with(stem) && name.size() <= stem.size() + 2 &&
        parse_number<std::uint8_t>(name.substr(stem.size())))
      folders.push_back(Path("lib") / name / "site-packages");
  }
  return folders;
}

// A Python that is not the environment's finds the build's packages by way of the agent's own.
void link_site_packages(const Path& tree, std::map<Path, std::string>& home_files) {
  for (const Path& packages : site_folders_of(tree)) {
    home_files[own_prefix_name / packages / "egret.pth"] = fmt::format(
        "import site; site.addsitedir('{}')\n", (environment_folder / packages).native());
  }
}

// The programs in the host's ~/.local/bin need the packages that PYTHONUSERBASE takes from them.
void link_host_packages(const SandboxPlan& plan, const Path& home,
                        std::map<Path, std::string>& home_files) {
  if (plan.mount_holding(home / ".local/lib").kind != Mount::Kind::host) return;
  for (const Path& packages : site_folders_of(home / ".local")) {
    home_files[own_prefix_name / packages / "host.pth"] = fmt::format(
        "import os, site, sys; sys.prefix == '{}' or "
        "site.addsitedir(os.path.expanduser('~/.local/{}'))\n",
        environment_folder, packages.native());
  }
}

}  // namespace

Status mount_environment(Layout& layout, const EnvironmentUse& use) {
  if (use.stage == Stage::none) return {};
  const SandboxPlan& plan = layout.plan();
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::host &&
        (below(mount.target, environment_folder) || below(environment_folder, mount.target))) {
      return error("the environment belongs at {}, so {} cannot be shared ({}); name another path",
                   environment_folder, shown(mount.target), mount.reason);
    }
  }
  if (use.tree.empty()) return {};
  const bool is_copied = plan.image.is_being_built();
  layout.mount_from_state({.target = is_copied ? runtime_source_folder : environment_folder,
                           .source = use.tree,
                           .writable = use.stage != Stage::run && !is_copied,
                           .reason = "the environment"});
  // Node looks in each folder above a program, the root included.
  if (use.stage == Stage::run && tree_has(use.tree, "node_modules"))
    layout.link({{"/node_modules", Path(environment_folder) / "node_modules"}});
  return {};
}

std::string point_at_environment(Layout& layout, const EnvironmentUse& use, const Path& home,
                                 Variables& own, std::map<Path, std::string>& home_files) {
  if (use.stage == Stage::none || use.stage == Stage::install) return "";
  const bool has_python = tree_has(use.tree, "bin/python3");
  std::string folders = fmt::format("{}/bin:", environment_folder);
  own["NODE_PATH"] = fmt::format("{}/lib/node_modules", environment_folder);
  // pip turns to PYTHONUSERBASE by itself where its Python is read-only, but Debian's refuses
  // first.
  own["PIP_BREAK_SYSTEM_PACKAGES"] = "1";
  own["PIP_ROOT_USER_ACTION"] = "ignore";
  if (use.stage == Stage::build) {
    own["NPM_CONFIG_PREFIX"] = own["CARGO_INSTALL_ROOT"] = environment_folder;
    own["NPM_CONFIG_UPDATE_NOTIFIER"] = "false";
    own["GOBIN"] = fmt::format("{}/bin", environment_folder);
    if (!has_python && !layout.plan().in_container()) own["PYTHONUSERBASE"] = environment_folder;
    return folders;
  }

  if (tree_has(use.tree, "node_modules"))
    folders += fmt::format("{}/node_modules/.bin:", environment_folder);
  const Path prefix = home / own_prefix_name;
  if (layout.plan().mount_holding(prefix).kind != Mount::Kind::home) {
    layout.warn("HOME is the host's own in this run, so global installs have no private place");
    own["PYTHONUSERBASE"] = own["NPM_CONFIG_PREFIX"] = environment_folder;
    return folders;
  }
  own["PYTHONUSERBASE"] = own["NPM_CONFIG_PREFIX"] = prefix;
  own["NODE_PATH"].insert(0, (prefix / "lib/node_modules:").native());
  // npm's `ls -g` and `npx` fail where the prefix has no such folder.
  home_files[Path(own_prefix_name) / "lib/.keep"] = "";
  if (!has_python && !use.tree.empty()) link_site_packages(use.tree, home_files);
  link_host_packages(layout.plan(), home, home_files);
  return folders + (prefix / "bin:").native();
}

void bare_image_for_build(SandboxPlan& plan, const Path& bundle) {
  std::erase_if(plan.covers, [&](const Cover& cover) {
    const bool is_rewritten = cover.file == bundle.filename() || cover.file == "cacerts" ||
                              cover.file == "passwd" || cover.file == "group" ||
                              cover.file == "nsswitch.conf";
    return is_rewritten && plan.mount_holding(cover.path).kind == Mount::Kind::image;
  });
  // apt knows no variable for its roots.
  const Path own_settings = Path(files_folder) / "apt-build.conf";
  const Path settings = plan.environment.try_emplace("APT_CONFIG", own_settings).first->second;
  if (settings.parent_path() == files_folder) {
    plan.files[settings.filename()] +=
        fmt::format("Acquire::https::CaInfo \"{}\";\n", bundle.native());
  }
  plan.environment.try_emplace("DEBIAN_FRONTEND", "noninteractive");
  plan.environment["USER"] = plan.environment["LOGNAME"] = "root";
}

}  // namespace egret::sandbox
