#include "sandbox-launcher/docker/lookout.h"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>

#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/mount_points.h"

namespace egret::sandbox::docker {
namespace {

constexpr std::uint32_t name_changes = IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE;

bool is_same_file(const Fd& left, const Fd& right) {
  struct stat one {};
  struct stat other {};
  return ::fstat(left.get(), &one) == 0 && ::fstat(right.get(), &other) == 0 &&
         one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

std::optional<Path> link_text(const Fd& place) {
  std::array<char, PATH_MAX> text{};
  if (::readlinkat(place.get(), "", text.data(), text.size() - 1) <= 0) return std::nullopt;
  return text.data();
}

// The mount that the cover's mount point lies in.
const Mount& mount_under(const SandboxPlan& plan, const Cover& cover) {
  const Mount& outer = plan.mount_holding(cover.path.parent_path());
  return outer.kind == Mount::Kind::host ? outer : plan.mount_holding(cover.path);
}

}  // namespace

Path host_path_in(const Mount& mount, const Path& inside) {
  return joined(mount.source, below(inside, mount.target).value());
}

Result<Lookout> Lookout::start(const SandboxPlan& plan) {
  Fd changes(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!changes) return system_error("cannot watch files (see fs.inotify.max_user_instances)");
  Lookout lookout(plan, std::move(changes));
  for (const Cover& cover : plan.covers) {
    EGRET_ASSIGN(auto found, lookout.look_at(cover));
    for (auto& [inside, place] : found) EGRET_TRY(lookout.note(inside, std::move(place)));
  }
  for (const Path& folder : plan.git_folders) {
    const Path on_host = host_path_in(plan.mount_holding(folder), folder);
    EGRET_TRY(lookout.watch(on_host, name_changes | IN_CLOSE_WRITE));
  }
  return lookout;
}

// What is there now. The watch comes first, so that no change falls between the two.
Result<std::vector<std::pair<Path, Lookout::Place>>> Lookout::look_at(const Cover& cover) const {
  std::vector<std::pair<Path, Place>> found;
  const Mount& mount = mount_under(*plan_, cover);
  if (mount.kind != Mount::Kind::host) return found;
  const Path named = host_path_in(mount, cover.path);
  const auto matches = [&](const Path& path) {
    return cover.is_pattern ? expand(path).matches : std::vector{path};
  };
  for (const Path& folder : matches(named.parent_path())) EGRET_TRY(watch(folder, name_changes));
  for (const Path& path : matches(named)) {
    const auto rest = below(path, mount.source);
    if (!rest) continue;
    auto file = open_place(path);
    if (!file && !means_absent(file.error().code)) return file.error();
    if (file)
      found.emplace_back(joined(mount.target, *rest), Place{&cover, path, std::move(*file)});
  }
  return found;
}

Status Lookout::note(const Path& inside, Place place) {
  if (is_sheltered(inside, place.cover->kind)) return {};
  if (auto text = link_text(place.file)) {
    if (place.cover->kind == Cover::Kind::replaced) {
      return error("{} is a link, which a container cannot replace; do not share it",
                   shown(place.on_host));
    }
    EGRET_ASSIGN(Fd folder, open_place(place.on_host.parent_path()));
    links_[inside] = {std::move(folder), {place.on_host, std::move(*text)}};
    return {};
  }
  Place& strongest = places_[inside];
  if (strongest.cover == nullptr || strongest.cover->kind < place.cover->kind) {
    strongest = std::move(place);
  }
  return {};
}

// Whether the cover of a folder above does the job already.
bool Lookout::is_sheltered(const Path& inside, Cover::Kind kind) const {
  for (Path folder = inside.parent_path(); folder != "/"; folder = folder.parent_path()) {
    const auto above = places_.find(folder);
    if (above == places_.end()) continue;
    const Cover::Kind shelter = above->second.cover->kind;
    const bool one_mount = &plan_->mount_holding(folder) == &plan_->mount_holding(inside);
    if (shelter >= Cover::Kind::empty) return true;
    if (shelter == Cover::Kind::read_only && kind <= shelter && one_mount) return true;
  }
  return false;
}

Status Lookout::watch(const Path& folder, std::uint32_t events) const {
  if (::inotify_add_watch(fd(), folder.c_str(), events | IN_ONLYDIR | IN_MASK_ADD) < 0 &&
      (errno == ENOSPC || errno == ENOMEM)) {
    return system_error("cannot watch {} (see fs.inotify.max_user_watches)", shown(folder));
  }
  return {};
}

Result<std::vector<std::string>> Lookout::restore_links() const {
  std::vector<std::string> lines;
  for (const auto& [inside, kept] : links_) {
    // In a folder that the agent cannot write, any change is the operator's.
    if (!plan_->mount_holding(inside).writable) continue;
    EGRET_ASSIGN(const bool restored, ensure_link(kept.folder, kept.link));
    if (!restored) continue;
    lines.push_back(fmt::format("put back the link {}: it leads to something protected",
                                shown(kept.link.path)));
  }
  return lines;
}

Result<std::vector<std::string>> Lookout::find_uncovered() {
  // Which file changed does not matter. One read, so that a flood cannot put the checks off.
  std::array<char, std::size_t{64} * 1024> events;
  if (::read(fd(), events.data(), events.size()) < 0 && errno != EAGAIN) {
    return system_error("cannot watch files");
  }
  std::vector<std::string> lines;
  for (const Cover& cover : plan_->covers) {
    EGRET_ASSIGN(const auto found, look_at(cover));
    if (cover.kind == Cover::Kind::pinned) continue;
    for (const auto& [inside, now] : found) {
      const auto then = places_.find(inside);
      const bool covered = then != places_.end() && is_same_file(then->second.file, now.file);
      const bool kept =
          links_.contains(inside) && (plan_->mount_holding(inside).writable || link_text(now.file));
      if (covered || kept || is_sheltered(inside, cover.kind)) continue;

      const bool hidden = cover.kind != Cover::Kind::read_only;
      if (hidden || std::ranges::count(plan_->policy_files, now.on_host) == 0) {
        return error(
            "{} was made or replaced, and a running container cannot {} ({}). The run was ended; "
            "the next one will",
            shown(now.on_host), hidden ? "hide it" : "make it read-only", cover.reason);
      }
      if (std::ranges::count(exposed_, inside) > 0) continue;
      exposed_.push_back(inside);
      lines.push_back(fmt::format(
          "{} was replaced, so the agent can write it until this run ends. No change counts until "
          "you trust it",
          shown(now.on_host)));
    }
  }
  return lines;
}

}  // namespace egret::sandbox::docker
