// Cgroups for one run, of version 1 or 2, where the operator may make them.
//
// The limit is on an outer cgroup, and the command joins one within. An agent that may make
// namespaces can mount its own cgroup, and so must not find the limit there.
#pragma once

#include <string>
#include <vector>

#include "sandbox-launcher/process/gauges.h"

namespace egret::sandbox::netns {

// A cgroup under which a child would have some controller.
struct CgroupPlace {
  Path folder;
  bool is_v2 = false;
  Path sibling;  // The caller's own cgroup, if the child would not be within that.

  bool operator==(const CgroupPlace&) const = default;
};

// The candidates, best first, from the texts of /proc/self/cgroup and /proc/self/mountinfo.
std::vector<CgroupPlace> cgroup_places(std::string_view controller, std::string_view memberships,
                                       std::string_view mounts);

class Cgroups {
 public:
  // Call it in the host's namespaces. What cannot be had is left out of the quotas.
  static Cgroups make(const Bounds& bounds);

  // For init, after the fork: it is left with no way into the cgroups' folders.
  Quotas take_quotas();

  // 1 or 2, or 0 if it has no cgroup for that.
  int version_for(Resource resource) const;

  // Call it once nothing is left inside.
  void remove();

 private:
  struct Group {
    CgroupPlace place;
    Fd parent;
    Fd outer;  // Locked, so that no other run takes it for a leftover.
    Fd entrance;
    std::vector<Resource> limited;
  };

  Result<Group*> group_in(const CgroupPlace& place);
  Status limit(const CgroupPlace& place, Resource resource, std::uint64_t amount);

  std::string name_;
  std::vector<Group> groups_;
  Quotas quotas_;
};

}  // namespace egret::sandbox::netns
