#include "sandbox-launcher/netns/mount_calls.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::netns {

Result<Fd> new_file_system(const char* type, std::uint64_t attributes,
                           std::initializer_list<std::pair<const char*, const char*>> options) {
  const auto failure = [&] { return system_error("cannot mount a new {}", type); };
  const Fd context(::fsopen(type, FSOPEN_CLOEXEC));
  if (!context || ::fsconfig(context.get(), FSCONFIG_SET_STRING, "source", type, 0) != 0) {
    return failure();
  }
  for (const auto& [key, value] : options) {
    const auto kind = value != nullptr ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG;
    if (::fsconfig(context.get(), kind, key, value, 0) != 0) return failure();
  }
  if (::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return failure();
  Fd mount(::fsmount(context.get(), FSMOUNT_CLOEXEC, static_cast<unsigned>(attributes)));
  if (!mount) return failure();
  return mount;
}

Result<Fd> copy_mounts(const Fd& place, std::uint64_t attributes, const Path& name) {
  constexpr unsigned whole_tree = AT_EMPTY_PATH | AT_RECURSIVE;
  Fd copy(::open_tree(place.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | whole_tree));
  mount_attr change{.attr_set = attributes};
  if (!copy || ::mount_setattr(copy.get(), "", whole_tree, &change, sizeof change) != 0) {
    return system_error("cannot mount {}", shown(name));
  }
  return copy;
}

Status attach(const Fd& mount, const Fd& place, const Path& name) {
  constexpr unsigned both_descriptors = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
  if (::move_mount(mount.get(), "", place.get(), "", both_descriptors) != 0) {
    return system_error("cannot mount {}", shown(name));
  }
  return {};
}

Status make_read_only(const Fd& mount, const Path& name) {
  mount_attr change{.attr_set = MOUNT_ATTR_RDONLY};
  if (::mount_setattr(mount.get(), "", AT_EMPTY_PATH, &change, sizeof change) != 0) {
    return system_error("cannot make {} read-only", shown(name));
  }
  return {};
}

}  // namespace egret::sandbox::netns
