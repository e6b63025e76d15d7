// Turns wishes about the host's paths into a plan's mounts, links and covers.
//
// Everything is mounted at its real path, and the symbolic links that led there are made again
// inside. So a file has one name for each mount that holds it, and a cover cannot be walked around.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

// Add every mount before the first cover: a cover goes on the mounts that there are.
class Layout {
 public:
  // Starts `plan` with an empty root. `agent_places` are the real paths that this policy lets an
  // agent write, now or in an earlier run. `places_that_held` may be empty.
  Layout(SandboxPlan& plan, std::vector<Path> agent_places, PlaceHistory places_that_held);

  const SandboxPlan& plan() const { return plan_; }
  void warn(std::string message) { plan_.warnings.push_back(std::move(message)); }

  // Takes the place of any mount at the same target.
  void mount(Mount mount);
  // The same for a folder in the state folder, which stays though the state folder is hidden.
  void mount_from_state(Mount folder);
  void link(const std::vector<Link>& links);
  // Mounts a path of the host's where it is, with the links that lead to it.
  void share(const Resolved& path, bool writable, std::string_view reason);
  // Whether the host's `real` path is at the same place inside.
  bool shows(const Path& real) const;

  // A link on the way to `path` that leads out of a place where an agent could have made it.
  const Link* planted_link(const Resolved& path) const;

  // Each of these takes a path of the host's, and also pins the links and folders that lead to it.
  // Otherwise the agent could move it to where the next run would not look.
  Status pin(const Path& path, std::string_view reason);
  Status protect(const Path& path, std::string_view reason);
  Status hide(const Path& path, std::string_view reason, Cover::Kind kind = Cover::Kind::empty);
  Status hide_matches(const Path& pattern, std::string_view reason);

  // Adds a file to `files_folder`, and returns its path inside.
  Path add_file(const std::string& name, std::string contents);
  // Lays that file over `path`, if the host has anything there.
  void replace(const Path& path, const std::string& name);
  // Puts that file at `path`, if that path belongs to a container's image.
  void replace_in_image(const Path& path, const std::string& name);

  void guard_git_folder(const Path& real);

  // Orders the plan and drops what is not needed. Call it last.
  void finish();

 private:
  Status cover(const Path& path, Cover::Kind kind, std::string_view reason);
  void cover_real(const Path& real, Cover::Kind kind, std::string_view reason);
  void pin_folders_above(const Cover& cover);

  SandboxPlan& plan_;
  std::vector<Path> agent_places_;
  PlaceHistory places_that_held_;
  Path from_state_;
};

}  // namespace egret::sandbox
