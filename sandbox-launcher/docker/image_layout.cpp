#include "sandbox-launcher/docker/image_layout.h"

#include <grp.h>
#include <pwd.h>

namespace egret::sandbox::docker {
namespace {

// The image's own accounts are of no use, since nothing inside can become another user.
void replace_accounts(Layout& layout, const Path& home) {
  const uid_t uid = ::geteuid();
  const gid_t gid = ::getegid();
  const passwd* account = ::getpwuid(uid);
  std::string users =
      fmt::format("{}:x:{}:{}::{}:/bin/sh\n", account != nullptr ? account->pw_name : "agent", uid,
                  gid, home.native());
  if (uid != 0) users += "root:x:0:0::/root:/bin/sh\n";
  layout.add_file("passwd", std::move(users));
  layout.replace_in_image("/etc/passwd", "passwd");

  const group* own = ::getgrgid(gid);
  std::string groups = fmt::format("{}:x:{}:\n", own != nullptr ? own->gr_name : "agent", gid);
  if (gid != 0) groups += "root:x:0:\n";
  layout.add_file("group", std::move(groups));
  layout.replace_in_image("/etc/group", "group");
}

}  // namespace

void mount_image(Layout& layout) {
  layout.mount({.kind = Mount::Kind::image,
                .target = "/",
                .writable = layout.plan().image.is_being_built(),
                .reason = "the image " + layout.plan().image.name});
}

Status furnish_image(Layout& layout, const Path& home) {
  const SandboxPlan& plan = layout.plan();
  if (plan.mounts.front().kind != Mount::Kind::image) {
    return error("/ cannot be shared with a container, whose image is there; name the folders");
  }
  replace_accounts(layout, home);
  // Whoever can reach it is root on the host.
  if (!plan.image.engine.empty()) EGRET_TRY(layout.hide(plan.image.engine, "the Docker engine"));
  return {};
}

}  // namespace egret::sandbox::docker
