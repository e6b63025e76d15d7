#include "sandbox-launcher/docker/binds.h"

#include <sys/stat.h>

#include <set>

#include "base/text.h"
#include "sandbox-launcher/docker/protocol.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/mount_points.h"

namespace egret::sandbox::docker {
namespace {

constexpr std::size_t max_mount_table_bytes = std::size_t{64} * 1024 * 1024;

Binds::const_iterator bind_holding(const Binds& binds, Path inside) {
  while (!binds.contains(inside) && inside != "/") inside = inside.parent_path();
  return binds.find(inside);
}

bool is_named_pipe(const Fd& place) {
  struct stat info {};
  return ::fstat(place.get(), &info) == 0 && S_ISFIFO(info.st_mode);
}

void replace_tree(Binds& binds, const Path& target, const Path& source) {
  std::erase_if(binds, [&](const auto& bind) { return below(bind.first, target).has_value(); });
  binds[target] = {source};
}

// The engine makes /dev, /proc and /sys.
Status add_mounts(Binds& binds, const SandboxPlan& plan, const RunFolder& folder) {
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::host || mount.kind == Mount::Kind::home) {
      binds[mount.target] = {mount.source, mount.writable};
    } else if (mount.kind == Mount::Kind::memory && mount.writable) {
      binds[mount.target] = {.writable = true};
    } else if (mount.kind == Mount::Kind::memory && !mount.contents.empty()) {
      EGRET_ASSIGN(Path made, folder.add(std::to_string(binds.size()), mount.contents));
      binds[mount.target] = {std::move(made)};
    }
  }
  return {};
}

Status add_covers(Binds& binds, const SandboxPlan& plan, const Lookout& lookout,
                  const RunFolder& folder) {
  EGRET_ASSIGN(const Path files, folder.add("files", plan.files));
  EGRET_ASSIGN(const Path blank_folder, folder.add("blank-folder", {}));
  EGRET_ASSIGN(const Path blanks, folder.add("blanks", {{"file", ""}}));
  // A build may drop to another user. On the host, the folders above keep everyone else out.
  if (plan.image.is_being_built() && ::chmod(files.c_str(), 0755) != 0)
    return system_error("cannot open {} to the build", shown(files));
  binds[Path(files_folder)] = {files};
  for (const Cover& cover : plan.covers) {
    if (cover.kind != Cover::Kind::replaced) continue;
    if (plan.mount_holding(cover.path).kind == Mount::Kind::image) {
      binds[cover.path] = {files / cover.file};
    }
  }

  // A folder comes before what is in it.
  for (const auto& [inside, place] : lookout.places()) {
    const auto holder = bind_holding(binds, inside);
    const Cover::Kind kind = place.cover->kind;
    if (holder == binds.end() || below(holder->second.source, folder.path())) continue;  // Hidden.
    // runsc opens what it is to mount on, and would wait for a writer.
    if (plan.backend == Backend::gvisor && is_named_pipe(place.file)) {
      return error("gVisor cannot cover the named pipe {}; keep it outside the shared folders",
                   shown(place.on_host));
    }
    if (kind == Cover::Kind::replaced) {
      replace_tree(binds, inside, files / place.cover->file);
    } else if (kind >= Cover::Kind::empty) {
      replace_tree(binds, inside, is_folder_place(place.file) ? blank_folder : blanks / "file");
    } else if (holder->second.writable) {
      binds.emplace(inside, Bind{place.on_host, true});
    }
    if (kind != Cover::Kind::read_only) continue;
    for (auto& [target, bind] : binds) bind.writable = bind.writable && !below(target, inside);
  }
  return {};
}

// The kernel writes a space, a tab, a newline or a backslash as \ and three octal digits.
Path unescape_mount_point(std::string_view field) {
  std::string path;
  while (!field.empty()) {
    const auto code =
        field.front() == '\\' ? parse_number<int>(field.substr(1, 3), 8) : std::nullopt;
    path += code ? static_cast<char>(*code) : field.front();
    field.remove_prefix(code ? std::min<std::size_t>(4, field.size()) : 1);
  }
  return path;
}

// Before version 25, Docker leaves the mounts below a read-only one writable.
Status add_mounts_below_read_only(Binds& binds) {
  EGRET_ASSIGN(const std::string table, read_file("/proc/self/mounts", max_mount_table_bytes));
  std::set<Path> points;
  for (const auto line : split(table, '\n')) {
    if (const auto fields = split(line, ' '); fields.size() > 1) {
      points.insert(unescape_mount_point(fields[1]));
    }
  }
  for (auto bind = binds.cbegin(); bind != binds.cend(); ++bind) {
    if (bind->second.writable) continue;
    for (const Path& point : points) {
      const auto rest = below(point, bind->second.source);
      if (!rest) continue;
      const Path target = joined(bind->first, *rest);
      if (bind_holding(binds, target) == bind && open_place(point))
        binds.emplace(target, Bind{point});
    }
  }
  return {};
}

// The engine would read other bytes as U+FFFD, and so cover another name.
Status require_utf8(const Path& path) {
  for (std::string_view rest = path.native(); !rest.empty();) {
    const std::size_t size = utf8_length(rest);
    if (size == 0) return error("Docker cannot mount {}, whose name is not UTF-8", shown(path));
    rest.remove_prefix(size);
  }
  return {};
}

}  // namespace

Result<Binds> make_binds(const SandboxPlan& plan, const Lookout& lookout, const RunFolder& folder,
                         const Path& boot) {
  Binds binds;
  EGRET_TRY(add_mounts(binds, plan, folder));
  EGRET_TRY(add_covers(binds, plan, lookout, folder));
  EGRET_TRY(add_mounts_below_read_only(binds));
  replace_tree(binds, boot_folder, boot);
  for (const auto& [target, bind] : binds) {
    EGRET_TRY(require_utf8(target));
    EGRET_TRY(require_utf8(bind.source));
  }
  return binds;
}

Result<std::vector<Path>> prepare_mount_points(const SandboxPlan& plan, const Binds& binds) {
  std::vector<Path> paths;
  for (const auto& [target, bind] : binds) {
    if (!bind.source.empty()) paths.push_back(bind.source);
    const Mount& outer = plan.mount_holding(target.parent_path());
    if (outer.source.empty()) continue;
    paths.push_back(host_path_in(outer, target));
    EGRET_ASSIGN(const Fd top, open_place(outer.source));
    const mode_t type = bind.source.empty() || is_folder(bind.source) ? S_IFDIR : S_IFREG;
    EGRET_TRY(MountPoints(plan, top, outer.target).reach(target, type));
  }
  for (const Link& link : plan.links) {
    const Mount& home = plan.mount_holding(link.path);
    if (home.kind != Mount::Kind::home) continue;
    EGRET_ASSIGN(const Fd top, open_place(home.source));
    EGRET_TRY(MountPoints(plan, top, home.target).make_link(link));
  }
  return paths;
}

}  // namespace egret::sandbox::docker
