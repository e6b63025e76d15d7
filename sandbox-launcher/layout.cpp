#include "sandbox-launcher/layout.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace egret::sandbox {

Layout::Layout(SandboxPlan& plan, std::vector<Path> agent_places, PlaceHistory places_that_held)
    : plan_(plan),
      agent_places_(std::move(agent_places)),
      places_that_held_(std::move(places_that_held)) {
  mount({.kind = Mount::Kind::memory, .target = "/", .reason = "holds only what follows"});
}

void Layout::mount(Mount mount) {
  auto& mounts = plan_.mounts;
  const auto place = std::ranges::lower_bound(mounts, mount.target, {}, &Mount::target);
  if (place != mounts.end() && place->target == mount.target) {
    *place = std::move(mount);
  } else {
    mounts.insert(place, std::move(mount));
  }
}

void Layout::mount_from_state(Mount folder) {
  from_state_ = folder.target;
  mount(std::move(folder));
}

void Layout::link(const std::vector<Link>& links) {
  for (const auto& link : links) {
    if (std::ranges::count(plan_.links, link.path, &Link::path) == 0) plan_.links.push_back(link);
  }
}

void Layout::share(const Resolved& path, bool writable, std::string_view reason) {
  mount({.target = path.path,
         .source = path.path,
         .writable = writable,
         .reason = std::string(reason)});
  link(path.links);
}

bool Layout::shows(const Path& real) const {
  const Mount& mount = plan_.mount_holding(real);
  return mount.kind == Mount::Kind::host && mount.source == mount.target;
}

const Link* Layout::planted_link(const Resolved& path) const {
  for (const auto& link : path.links) {
    const auto leads_out = [&](const Path& place) {
      return below(link.path, place) && !below(path.path, place);
    };
    if (std::ranges::any_of(agent_places_, leads_out) ||
        (places_that_held_ && std::ranges::any_of(places_that_held_(link.path), leads_out))) {
      return &link;
    }
  }
  return nullptr;
}

Status Layout::pin(const Path& path, std::string_view reason) {
  return cover(path, Cover::Kind::pinned, reason);
}

Status Layout::protect(const Path& path, std::string_view reason) {
  return cover(path, Cover::Kind::read_only, reason);
}

Status Layout::hide(const Path& path, std::string_view reason, Cover::Kind kind) {
  return cover(path, kind, reason);
}

Status Layout::hide_matches(const Path& pattern, std::string_view reason) {
  const Expansion found = expand(pattern);
  if (found.locked) return locked_error(*found.locked);
  if (!contains(pattern.native(), "*")) return hide(pattern, reason);
  for (const auto& match : found.matches) {
    const Resolved target = resolve(match);
    if (target.exists || target.locked) EGRET_TRY(hide(match, reason));
  }

  // The pattern itself stays in the plan, for what appears during the run.
  const Path real = resolve(pattern).path;
  for (const auto& mount : plan_.mounts) {
    if (mount.kind != Mount::Kind::host) continue;
    if (const auto rest = pattern_below(real, mount.source)) {
      plan_.covers.push_back({.kind = Cover::Kind::empty,
                              .path = joined(mount.target, *rest),
                              .is_pattern = true,
                              .reason = std::string(reason)});
    }
  }
  return {};
}

Status Layout::cover(const Path& path, Cover::Kind kind, std::string_view reason) {
  const Resolved target = resolve(path);
  if (target.locked) return locked_error(*target.locked);
  if (kind >= Cover::Kind::empty) {
    if (below(plan_.workspace, target.path)) {
      return error("the workspace {} is in {}, which is hidden ({}); choose another with -w",
                   shown(plan_.workspace), shown(path), reason);
    }
    std::erase_if(plan_.mounts, [&](const Mount& mount) {
      return mount.kind == Mount::Kind::host && below(mount.source, target.path) &&
             mount.target != from_state_;
    });
  }
  for (const auto& link : target.links) cover_real(link.path, Cover::Kind::pinned, reason);
  cover_real(target.path, kind, reason);
  return {};
}

void Layout::cover_real(const Path& real, Cover::Kind kind, std::string_view reason) {
  for (const auto& mount : plan_.mounts) {
    if (mount.kind != Mount::Kind::host) continue;
    if (!mount.writable && kind <= Cover::Kind::read_only) continue;
    const auto rest = below(real, mount.source);
    if (!rest) continue;
    Path inside = joined(mount.target, *rest);
    if (&plan_.mount_holding(inside) != &mount) continue;
    plan_.covers.push_back(
        {.kind = kind, .path = std::move(inside), .reason = std::string(reason)});
  }
}

// Also in the private HOME: moving ~/src would take ~/src/app away from where its covers are kept.
void Layout::pin_folders_above(const Cover& cover) {
  Path folder = "/";
  for (const Path& name : cover.path.parent_path().relative_path()) {
    if (cover.is_pattern && contains(name.native(), "*")) return;
    folder /= name;
    const Mount& mount = plan_.mount_holding(folder);
    if (mount.writable && mount.target != folder) {
      plan_.covers.push_back({.path = folder, .reason = "holds something protected"});
    }
  }
}

Path Layout::add_file(const std::string& name, std::string contents) {
  plan_.files[name] = std::move(contents);
  return Path(files_folder) / name;
}

void Layout::replace(const Path& path, const std::string& name) {
  // A link is covered itself: it often leads into /run, which is not inside.
  Path real = resolve(path.parent_path()).path / path.filename();
  std::error_code absent;
  if (!shows(real) || !exists(std::filesystem::symlink_status(real, absent))) return;
  plan_.covers.push_back({.kind = Cover::Kind::replaced,
                          .path = std::move(real),
                          .file = name,
                          .reason = "the sandbox's own"});
}

void Layout::replace_in_image(const Path& path, const std::string& name) {
  if (plan_.mount_holding(path).kind != Mount::Kind::image) return;
  plan_.covers.push_back(
      {.kind = Cover::Kind::replaced, .path = path, .file = name, .reason = "the sandbox's own"});
}

void Layout::guard_git_folder(const Path& real) {
  for (const auto& mount : plan_.mounts) {
    if (mount.kind != Mount::Kind::host || !mount.writable) continue;
    const auto rest = below(real, mount.source);
    if (!rest) continue;
    Path inside = joined(mount.target, *rest);
    if (&plan_.mount_holding(inside) == &mount) plan_.git_folders.push_back(std::move(inside));
  }
}

void Layout::finish() {
  // A mount among files that the agent can write must stay put, and stay read-only if the host
  // replaces the file under it.
  for (const auto& mount : plan_.mounts) {
    const Mount& outer = plan_.mount_holding(mount.target.parent_path());
    if (mount.source.empty() || outer.kind != Mount::Kind::host || !outer.writable) continue;
    const auto kind = mount.writable ? Cover::Kind::pinned : Cover::Kind::read_only;
    plan_.covers.push_back({.kind = kind, .path = mount.target, .reason = mount.reason});
  }
  for (const auto& cover : std::vector(plan_.covers)) pin_folders_above(cover);

  // The host's own mounts bring their links with them.
  std::erase_if(plan_.links, [&](const Link& link) {
    const auto displaced = [&](const Mount& mount) { return below(mount.target, link.path); };
    return !plan_.mount_holding(link.path).is_private() ||
           std::any_of(plan_.mounts.begin(), plan_.mounts.end(), displaced);
  });

  std::erase_if(plan_.links, [&](const Link& link) {
    const bool in_home = plan_.mount_holding(link.path).kind == Mount::Kind::home;
    if (!plan_.in_container() || in_home) return false;
    warn(fmt::format("{} is a link that the container does not have; inside, use {}",
                     shown(link.path), shown(resolve(link.path).path)));
    return true;
  });

  // Of several covers for one path, the strongest stays.
  auto& covers = plan_.covers;
  std::ranges::stable_sort(covers, [](const Cover& left, const Cover& right) {
    return std::tie(left.path, left.is_pattern, right.kind) <
           std::tie(right.path, right.is_pattern, left.kind);
  });
  const auto same_path = [](const Cover& left, const Cover& right) {
    return left.path == right.path && left.is_pattern == right.is_pattern;
  };
  covers.erase(std::unique(covers.begin(), covers.end(), same_path), covers.end());
}

}  // namespace egret::sandbox
