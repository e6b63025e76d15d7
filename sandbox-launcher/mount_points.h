#pragma once

#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

// Finds or makes the places that a plan's mounts and links need. It follows no link.
class MountPoints {
 public:
  // `top` is the folder that is, or will be, at `top_path` inside. Both must outlive this.
  MountPoints(const SandboxPlan& plan, const Fd& top, Path top_path)
      : plan_(plan), top_(top), top_path_(std::move(top_path)) {}

  // Opens the folder or file at `path` inside, after making it if that is allowed there.
  Result<Fd> reach(const Path& path, mode_t type) const;

  Status make_link(const Link& link) const;

 private:
  Result<Fd> make(const Path& path, mode_t type) const;

  const SandboxPlan& plan_;
  const Fd& top_;
  Path top_path_;
};

// Sees to it that `link` is in `folder`. Whatever had its name is renamed, and so is not lost.
// Returns whether there was anything to do.
Result<bool> ensure_link(const Fd& folder, const Link& link);

}  // namespace egret::sandbox
