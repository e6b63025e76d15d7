#include "sandbox-launcher/plan.h"

#include <algorithm>

#include "base/text.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {
namespace {

std::string_view access_word(const Mount& mount) {
  if (mount.kind == Mount::Kind::device) return "device";
  if (!mount.changes.empty()) return "overlay";
  if (mount.kind == Mount::Kind::host) return mount.writable ? "write" : "read";
  return mount.writable ? "private" : "read";
}

std::string_view access_word(const Cover& cover) {
  if (cover.kind == Cover::Kind::pinned) return "pinned";
  if (cover.kind == Cover::Kind::read_only) return "read";
  return cover.kind == Cover::Kind::replaced ? "replaced" : "hidden";
}

std::string plan_row(std::string_view access, const Path& path, std::string_view note) {
  return fmt::format("  {:<8}  {}  ({})\n", access, shown(path), note);
}

}  // namespace

const Mount& SandboxPlan::mount_holding(const Path& inside) const {
  const Mount* deepest = &mounts.front();
  for (const auto& mount : mounts) {
    if (below(inside, mount.target)) deepest = &mount;
  }
  return *deepest;
}

std::vector<Path> SandboxPlan::writable_paths() const {
  std::vector<Path> paths;
  for (const auto& mount : mounts) {
    if (mount.writable && !mount.source.empty()) paths.push_back(mount.source);
  }
  return paths;
}

bool SandboxPlan::exposes(const Path& file) const {
  std::error_code failure;
  const Path real = std::filesystem::canonical(file, failure);
  if (failure) return false;
  return std::ranges::any_of(mounts, [&](const Mount& mount) {
    const auto rest = mount.source.empty() ? std::nullopt : below(real, mount.source);
    if (!rest) return false;
    const Path inside = joined(mount.target, *rest);
    const auto conceals = [&](const Cover& cover) {
      return cover.kind >= Cover::Kind::replaced &&
             (cover.is_pattern ? pattern_covers(cover.path, inside)
                               : below(inside, cover.path).has_value());
    };
    return &mount_holding(inside) == &mount && std::ranges::none_of(covers, conceals);
  });
}

std::string SandboxPlan::describe() const {
  std::string text = "Command:";
  for (const auto& word : command) text += " " + printable(shell_quote(word));
  text += fmt::format("\nStarts in: {}\n", shown(working_folder));
  text += fmt::format("Backend: {}\n", name_of(backend));
  if (backend == Backend::gvisor) text += "Attempts to reach a closed port are not logged.\n";
  if (nested) text += "The agent may make namespaces of its own.\n";
  for (const Service& service : services) text += fmt::format("Service: {}\n", service.name);

  text += "\nMounts:\n";
  for (const auto& mount : mounts) {
    const bool moved = !mount.source.empty() && mount.source != mount.target;
    text += plan_row(access_word(mount), mount.target,
                     moved ? mount.reason + ", from " + shown(mount.source) : mount.reason);
  }
  for (const auto& cover : covers) text += plan_row(access_word(cover), cover.path, cover.reason);

  text += "\nVariables:\n";
  for (const auto& [name, value] : environment) {
    text += fmt::format("  {}={}\n", printable(name), printable(value));
  }
  return text;
}

}  // namespace egret::sandbox
