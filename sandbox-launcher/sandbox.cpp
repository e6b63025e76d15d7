#include "sandbox-launcher/sandbox.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <cstdlib>

#include "sandbox-launcher/docker/helper.h"
#include "sandbox-launcher/docker/launcher.h"
#include "sandbox-launcher/home_files.h"
#include "sandbox-launcher/netns/helper.h"
#include "sandbox-launcher/netns/launcher.h"

namespace egret::sandbox {
namespace {

Status serve_as_helper(Commission& commission) {
  EGRET_TRY(receive_commission(commission));
  return commission.plan.in_container() ? docker::run_helper(commission)
                                        : netns::run_helper(commission);
}

}  // namespace

// The helper can still say that it has finished.
void Sandbox::kill() const { ::shutdown(helper_->control().fd(), SHUT_WR); }

Result<Channel> Sandbox::open_gate() const {
  EGRET_ASSIGN(auto ends, Channel::make_pair());
  EGRET_TRY(helper_->init().send(Say::gate, 0, {}, {ends.second.fd()}));
  EGRET_TRY(helper_->init().expect(Say::ready));
  return std::move(ends.first);
}

Status order(const SandboxPlan& plan, HelperProcess& helper) {
  for (const auto& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::home) EGRET_TRY(make_private_folder(mount.source));
  }
  EGRET_TRY(write_home_files(plan));
  if (!plan.git_folders.empty()) EGRET_TRY(make_private_folder(plan.git_baselines));
  return helper.hand_over(plan);
}

Result<std::unique_ptr<Sandbox>> prepare(const SandboxPlan& plan,
                                         std::unique_ptr<HelperProcess> helper) {
  return plan.in_container() ? docker::launch(plan.backend, std::move(helper))
                             : netns::launch(std::move(helper));
}

std::optional<int> run_helper_if_asked(int argc, char** argv) {
  auto channel = helpers_channel(argc, argv);
  if (!channel) return std::nullopt;
  ::prctl(PR_SET_NAME, "egret-helper");
  Commission commission{.control = std::move(*channel)};
  const Status outcome = serve_as_helper(commission);
  if (!outcome) commission.control.send_failure(outcome.error());
  ::close(STDERR_FILENO);  // Whoever reads egret's output need not wait for this process to end.
  const bool said = outcome && commission.control.send(Say::finished);
  // Exit handlers, a sanitizer's among them, expect a /proc that shows this process.
  ::_exit(said ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace egret::sandbox
