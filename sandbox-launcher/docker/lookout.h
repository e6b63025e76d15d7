#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "sandbox-launcher/plan.h"

namespace egret::sandbox::docker {

// Watches, from the host, the paths that a plan covers. A container's mounts cannot be mended, so
// a file that comes to lie uncovered ends the run. A link cannot be mounted on, so one that is
// changed is put back.
class Lookout {
 public:
  // inotify misses some changes, such as those on a network file system.
  static constexpr std::chrono::milliseconds interval{500};

  // A path that a cover applies to, and what was there at the start.
  struct Place {
    const Cover* cover = nullptr;
    Path on_host;
    Fd file;
  };

  // `plan` must outlive the result.
  static Result<Lookout> start(const SandboxPlan& plan);

  // What the container must cover, by its path inside. The engine would follow a link, so none of
  // these is one.
  const std::map<Path, Place>& places() const { return places_; }

  // Readable when something may have changed, in a guarded repository too.
  int fd() const { return changes_.get(); }

  // Call both then, and at every `interval`. Each returns lines for the operator.
  Result<std::vector<std::string>> restore_links() const;
  // Tells of the policy's files, which trust still guards. Any other is an error.
  Result<std::vector<std::string>> find_uncovered();

 private:
  struct KeptLink {
    Fd folder;
    Link link;  // On the host.
  };

  Lookout(const SandboxPlan& plan, Fd changes) : plan_(&plan), changes_(std::move(changes)) {}

  Result<std::vector<std::pair<Path, Place>>> look_at(const Cover& cover) const;
  Status note(const Path& inside, Place place);
  bool is_sheltered(const Path& inside, Cover::Kind kind) const;
  Status watch(const Path& folder, std::uint32_t events) const;

  const SandboxPlan* plan_;
  Fd changes_;
  std::map<Path, Place> places_;
  std::map<Path, KeptLink> links_;
  std::vector<Path> exposed_;
};

// The host's path for a path inside, going by `mount`, which must hold it.
Path host_path_in(const Mount& mount, const Path& inside);

}  // namespace egret::sandbox::docker
