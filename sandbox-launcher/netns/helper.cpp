#include "sandbox-launcher/netns/helper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "sandbox-launcher/netns/capabilities.h"
#include "sandbox-launcher/netns/cgroups.h"
#include "sandbox-launcher/netns/keeper.h"
#include "sandbox-launcher/netns/kernel_files.h"
#include "sandbox-launcher/netns/namespaces.h"
#include "sandbox-launcher/netns/network.h"
#include "sandbox-launcher/netns/root.h"
#include "sandbox-launcher/process/init.h"
#include "sandbox-launcher/process/seccomp.h"

namespace egret::sandbox::netns {
namespace {

Status confine_init(const SandboxPlan& plan, const Channel& helper) {
  // In a session of its own, no signal to a process group can leave the sandbox.
  if (::setsid() < 0 || ::dup2(STDIN_FILENO, STDERR_FILENO) < 0 ||
      ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0) {
    return system_error("cannot start the sandbox's init");
  }
  // Only a process in the PID namespace can make its /proc.
  EGRET_ASSIGN(const Fd processes, new_procfs());
  EGRET_TRY(helper.send(Say::ready, 0, {}, {processes.get()}));
  EGRET_TRY(drop_capabilities());
  EGRET_ASSIGN(const std::string filter, make_seccomp_filter(plan.nested));
  EGRET_TRY(install_seccomp_filter(filter));
  return helper.send(Say::ready);
}

class Helper {
 public:
  explicit Helper(Commission& commission) : egret_(commission), plan_(commission.plan) {}

  Status run() {
    Status outcome = build();
    if (outcome) outcome = serve();
    if (init_id_ > 0) {
      // This returns when every process in the namespace is gone.
      ::kill(init_id_, SIGKILL);
      ::waitpid(init_id_, nullptr, 0);
    }
    cgroups_.remove();
    Status last_check = keeper_ ? egret_.report(Say::git_undone, keeper_->check_git()) : Status{};
    baselines_.leave();
    if (keeper_) keeper_->leave_watch_open();
    if (!last_check) return last_check;
    return outcome && keeper_ ? keeper_->check_anchors() : outcome;
  }

 private:
  // Every step of making a sandbox, in order. Init takes the rest: see process/.
  Status build() {
    cgroups_ = Cgroups::make(plan_.bounds);
    EGRET_TRY(enter_namespaces(plan_.nested));
    // Not sooner: writing the id maps takes a process that owns its files in /proc.
    if (::prctl(PR_SET_DUMPABLE, 0) != 0) return system_error("cannot shield the helper");
    EGRET_TRY(set_up_network(plan_.backend));
    EGRET_TRY(start_init(std::move(egret_.init)));
    // Init makes /proc while the host's is still there, and confines itself while this goes on.
    EGRET_ASSIGN(const Message processes, init_.expect(Say::ready, 1));
    // After the fork, so that init has no way into the state folder.
    if (!plan_.git_folders.empty()) {
      EGRET_ASSIGN(baselines_, GitBaselines::open(plan_.git_baselines));
    }
    EGRET_TRY(enter_root(plan_, processes.descriptors.front()));
    // From here on no path leads to the host, whatever links the agent has left.
    EGRET_TRY(restrict_kernel_files());
    EGRET_ASSIGN(keeper_, Keeper::start(plan_, baselines_));
    EGRET_TRY(init_.expect(Say::ready));
    return egret_.control.send(Say::ready);
  }

  Status start_init(Channel session) {
    EGRET_ASSIGN(auto ends, Channel::make_pair());
    // pivot_root moves only a working folder that is the old root.
    if (::chdir("/") != 0) return system_error("cannot enter /");
    init_id_ = ::fork();
    if (init_id_ < 0) return system_error("cannot start the sandbox's init");
    if (init_id_ == 0) {
      ::prctl(PR_SET_NAME, "egret-init");
      for (Channel* helpers_own : {&egret_.control, &egret_.sockets, &ends.first})
        helpers_own->close();
      if (const Status confined = confine_init(plan_, ends.second); !confined) {
        ends.second.send_failure(confined.error());
        ::_exit(EXIT_SUCCESS);
      }
      run_init(plan_, session, cgroups_.take_quotas());
    }
    init_ = std::move(ends.first);
    return {};
  }

  // Until init ends or egret does. Neither has anything more to say on these channels.
  Status serve() {
    using Clock = std::chrono::steady_clock;
    for (auto checked = Clock::now();;) {
      std::array<pollfd, 4> waits{{{egret_.control.fd(), POLLIN, 0},
                                   {init_.fd(), POLLIN, 0},
                                   {egret_.sockets.fd(), POLLIN, 0},
                                   {keeper_->fd(), POLLIN, 0}}};
      if (::poll(waits.data(), waits.size(), Keeper::interval.count()) < 0 && errno != EINTR) {
        return system_error("cannot watch the sandbox");
      }
      if (waits[0].revents != 0 || waits[1].revents != 0) return {};
      if (waits[2].revents != 0) EGRET_TRY(egret_.sockets.hand_out_socket());
      if (waits[3].revents != 0 || Clock::now() - checked >= Keeper::interval) {
        checked = Clock::now();
        EGRET_TRY(egret_.report(Say::git_undone, keeper_->check()));
      }
    }
  }

  Commission& egret_;
  const SandboxPlan& plan_;
  Channel init_;
  pid_t init_id_ = 0;
  Cgroups cgroups_;
  GitBaselines baselines_;
  std::optional<Keeper> keeper_;
};

}  // namespace

Status run_helper(Commission& commission) { return Helper(commission).run(); }

}  // namespace egret::sandbox::netns
