#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "sandbox-launcher/git/guard.h"
#include "sandbox-launcher/plan.h"

namespace egret::sandbox::netns {

// Keeps the plan's covers in place and its repositories guarded while files change on both sides.
// It lives in the helper, which runs on when egret is suspended and has the last word when egret
// is killed.
class Keeper {
 public:
  // inotify misses some changes, such as those through a mapping or on a network file system.
  static constexpr std::chrono::milliseconds interval{500};

  // Applies the covers. Call it in the sandbox's root; `plan` must outlive the result.
  static Result<Keeper> start(const SandboxPlan& plan, GitBaselines& baselines);

  // Readable when something may have changed.
  int fd() const { return changes_.get(); }

  // Call it then, and at every `interval`. Returns what it undid. An error must end the run.
  Result<std::vector<std::string>> check();

  // The same for the repositories alone, once nothing is left inside.
  Result<std::vector<std::string>> check_git() { return git_.check(); }
  // Fails if a folder that holds covers or a repository is no longer the one it was.
  Status check_anchors() const;

  // Closing an inotify descriptor takes the kernel several ticks, so that is left to the exit.
  void leave_watch_open() { changes_.release(); }

 private:
  // A folder that must stay at its path, since what is in it is covered by path. Pins hold against
  // the agent, but not against another run that has the same HOME.
  struct Anchor {
    Path path;
    Fd folder;
    bool may_vanish = false;
  };

  Keeper(const SandboxPlan& plan, Fd changes) : plan_(&plan), changes_(std::move(changes)) {}

  void set_anchors();

  Status watch(const Path& folder, std::uint32_t events) const;
  Status keep_covers() const;

  const SandboxPlan* plan_;
  Fd changes_;
  GitGuard git_;
  std::vector<Anchor> anchors_;
};

}  // namespace egret::sandbox::netns
