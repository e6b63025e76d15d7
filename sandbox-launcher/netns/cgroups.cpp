#include "sandbox-launcher/netns/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>

#include "base/crypto.h"
#include "base/handle.h"
#include "base/text.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::netns {
namespace {

constexpr std::string_view cgroup_prefix = "egret-run-";
constexpr const char* inner_cgroup = "agent";
constexpr std::size_t max_table_size = std::size_t{16} << 20;

bool lists_word(std::string_view list, char separator, std::string_view word) {
  return std::ranges::count(split(trim(list), separator), word) > 0;
}

// A line is `NUMBER:CONTROLLERS:PATH`, and version 2's names no controllers.
std::optional<Path> own_cgroup(std::string_view memberships, std::string_view controller) {
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && lists_word(fields[1], ',', controller))
      return Path(line.substr(fields[0].size() + fields[1].size() + 2));
  }
  return std::nullopt;
}

Result<Fd> open_in(const Fd& folder, const Path& name, int flags) {
  Fd file(::openat(folder.get(), name.c_str(), flags | O_CLOEXEC));
  if (!file) return system_error("cannot open {}", shown(name));
  return file;
}

Status set_in(const Fd& cgroup, const char* name, std::uint64_t value) {
  EGRET_ASSIGN(const Fd file, open_in(cgroup, name, O_WRONLY));
  return write_all(file.get(), std::to_string(value), name);
}

// With any that the agent has made within it.
void remove_cgroup(const Fd& parent, const std::string& name) {
  if (::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR) == 0) return;
  const auto folder = open_in(parent, name, O_RDONLY | O_DIRECTORY);
  if (!folder) return;
  const Handle<DIR, ::closedir> listing(::fdopendir(::fcntl(folder->get(), F_DUPFD_CLOEXEC, 0)));
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string child = entry->d_name;
    if (entry->d_type == DT_DIR && child != "." && child != "..") remove_cgroup(*folder, child);
  }
  ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
}

// Those of helpers that were killed.
void remove_leftovers(const Path& folder, const Fd& parent) {
  for (const std::string& name : names_in(folder)) {
    if (!name.starts_with(cgroup_prefix)) continue;
    const auto other = open_in(parent, name, O_RDONLY | O_DIRECTORY);
    if (other && ::flock(other->get(), LOCK_EX | LOCK_NB) == 0) remove_cgroup(parent, name);
  }
}

// The agent must not get out from under what egret itself was started with.
Status copy_limits(const Path& from, const Fd& cgroup) {
  for (const char* name : {"memory.max", "memory.high", "memory.swap.max", "pids.max", "cpu.max"}) {
    const std::string limit = kernel_text(from / name);
    if (limit.empty() || limit.starts_with("max")) continue;
    EGRET_ASSIGN(const Fd file, open_in(cgroup, name, O_WRONLY));
    EGRET_TRY(write_all(file.get(), limit, name));
  }
  return {};
}

Status lower_in(const Fd& cgroup, const char* name, std::uint64_t value) {
  EGRET_ASSIGN(const Fd file, open_in(cgroup, name, O_RDONLY));
  return set_in(cgroup, name, std::min(value, number_after(kernel_text(file), "").value_or(value)));
}

// Or else the limit would only slow the agent down. A kernel may keep no account of swap.
void forbid_swap(const Fd& cgroup, bool is_v2, std::uint64_t memory) {
  if (is_v2) return static_cast<void>(set_in(cgroup, "memory.swap.max", 0));
  std::ignore = set_in(cgroup, "memory.memsw.limit_in_bytes", memory);
  std::ignore = set_in(cgroup, (Path(inner_cgroup) / "memory.swappiness").c_str(), 0);
}

}  // namespace

// A line of `mounts` is `ID PARENT DEVICE ROOT TARGET ... - TYPE SOURCE OPTIONS`.
std::vector<CgroupPlace> cgroup_places(std::string_view controller, std::string_view memberships,
                                       std::string_view mounts) {
  std::vector<CgroupPlace> places;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool is_v2 = type == "cgroup2";
    if (!is_v2 && (type != "cgroup" || !lists_word(fields.back(), ',', controller))) continue;
    const auto own = own_cgroup(memberships, is_v2 ? "" : controller);
    const auto rest = own ? below(*own, fields[3]) : std::nullopt;
    if (!rest || contains(rest->native(), "..")) continue;
    const Path folder = joined(fields[4], *rest);
    places.push_back({folder, is_v2});
    // In version 2 only the root can have both processes and children with controllers.
    if (is_v2 && folder != fields[4]) places.push_back({folder.parent_path(), true, folder});
  }
  return places;
}

Cgroups Cgroups::make(const Bounds& bounds) {
  Cgroups cgroups;
  if (!bounds.any()) return cgroups;
  const auto memberships = read_file("/proc/self/cgroup", max_table_size);
  const auto mounts = read_file("/proc/self/mountinfo", max_table_size);
  if (!memberships || !mounts) return cgroups;
  cgroups.name_ = std::string(cgroup_prefix) + random_hex(12);
  for (const auto& [resource, controller, amount] :
       {std::tuple(Resource::memory, "memory", bounds.memory),
        std::tuple(Resource::pids, "pids", bounds.pids)}) {
    if (amount == 0) continue;
    for (const CgroupPlace& place : cgroup_places(controller, *memberships, *mounts)) {
      const bool has_controller =
          !place.is_v2 ||
          lists_word(kernel_text(place.folder / "cgroup.subtree_control"), ' ', controller);
      if (has_controller && cgroups.limit(place, resource, amount)) break;
    }
  }
  return cgroups;
}

Result<Cgroups::Group*> Cgroups::group_in(const CgroupPlace& place) {
  for (Group& group : groups_) {
    if (group.place == place) return &group;
  }
  // Moving a process takes the right to write this file of the two cgroups' common parent.
  if (place.is_v2) EGRET_TRY(open_file(place.folder / "cgroup.procs", O_WRONLY));
  EGRET_ASSIGN(Fd parent, open_file(place.folder, O_RDONLY | O_DIRECTORY));
  // Held until the new cgroup is locked, or another run could take that for a leftover.
  EGRET_ASSIGN(const Fd turn, open_in(parent, ".", O_RDONLY | O_DIRECTORY));
  if (::flock(turn.get(), LOCK_EX | LOCK_NB) == 0) remove_leftovers(place.folder, parent);
  ::flock(turn.get(), LOCK_SH);
  if (::mkdirat(parent.get(), name_.c_str(), 0700) != 0)
    return system_error("cannot make a cgroup");
  Group& group = groups_.emplace_back(Group{place, std::move(parent)});
  EGRET_ASSIGN(group.outer, open_in(group.parent, name_, O_RDONLY | O_DIRECTORY));
  if (::flock(group.outer.get(), LOCK_EX | LOCK_NB) != 0 ||
      ::mkdirat(group.outer.get(), inner_cgroup, 0700) != 0) {
    return system_error("cannot make a cgroup");
  }
  if (!place.sibling.empty()) EGRET_TRY(copy_limits(place.sibling, group.outer));
  EGRET_ASSIGN(group.entrance, open_in(group.outer, Path(inner_cgroup) / "cgroup.procs", O_WRONLY));
  return &group;
}

Status Cgroups::limit(const CgroupPlace& place, Resource resource, std::uint64_t amount) {
  EGRET_ASSIGN(Group * group, group_in(place));
  if (!group->entrance) return error("the cgroup cannot be entered");
  // Version 1 counts a breach where the process is, and version 2 where the controller is.
  const Path counter = place.is_v2 ? "." : inner_cgroup;
  if (resource == Resource::pids) {
    EGRET_TRY(lower_in(group->outer, "pids.max", amount));
    EGRET_ASSIGN(quotas_.pids_events, open_in(group->outer, counter / "pids.events", O_RDONLY));
  } else {
    EGRET_TRY(lower_in(group->outer, place.is_v2 ? "memory.max" : "memory.limit_in_bytes", amount));
    forbid_swap(group->outer, place.is_v2, amount);
    const Path events = counter / (place.is_v2 ? "memory.events" : "memory.oom_control");
    EGRET_ASSIGN(quotas_.memory_events, open_in(group->outer, events, O_RDONLY));
  }
  group->limited.push_back(resource);
  return {};
}

Quotas Cgroups::take_quotas() {
  for (Group& group : std::exchange(groups_, {})) {
    if (!group.limited.empty()) quotas_.entrances.push_back(std::move(group.entrance));
  }
  return std::move(quotas_);
}

int Cgroups::version_for(Resource resource) const {
  for (const Group& group : groups_) {
    if (std::ranges::count(group.limited, resource) > 0) return group.place.is_v2 ? 2 : 1;
  }
  return 0;
}

void Cgroups::remove() {
  for (const Group& group : std::exchange(groups_, {})) remove_cgroup(group.parent, name_);
}

}  // namespace egret::sandbox::netns
