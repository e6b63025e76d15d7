#include "sandbox-launcher/docker/helper.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <tuple>

#include "sandbox-launcher/docker/container.h"
#include "sandbox-launcher/docker/image.h"
#include "sandbox-launcher/docker/init_program.h"
#include "sandbox-launcher/docker/path_watch.h"
#include "sandbox-launcher/docker/protocol.h"
#include "sandbox-launcher/git/guard.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/process/seccomp.h"

namespace egret::sandbox::docker {
namespace {

constexpr const char* network_suffix = "-network";
constexpr int start_patience_ms = 120'000;
// How long a container whose init has ended is left to go by itself, with all its output shown.
constexpr std::chrono::seconds exit_patience{5};

Heritage own_heritage() {
  Heritage heritage{.file_mask = ::umask(0)};
  ::umask(heritage.file_mask);
  std::ranges::transform(ignorable_signals, heritage.ignored.begin(), [](int signal) {
    struct sigaction action {};
    return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  });
  return heritage;
}

// From within the folder, since a socket's path can be only so long. The network step is root
// with no right to others' files. On the host, the folders above keep everyone else out.
Result<Fd> listen_in(const Path& folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_name.copy(address.sun_path, sizeof address.sun_path);
  Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket || ::chdir(folder.c_str()) != 0 ||
      ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      ::chmod(address.sun_path, 0666) != 0 || ::chmod(".", 0711) != 0 ||
      ::listen(socket.get(), 1) != 0) {
    return system_error("cannot listen in {}", shown(folder));
  }
  return socket;
}

class ContainerHelper {
 public:
  ContainerHelper(Commission& commission, const Engine& engine, const RunFolder& folder)
      : egret_(commission),
        plan_(commission.plan),
        folder_(folder),
        container_(engine,
                   plan_.image.is_being_built() ? plan_.image.build_container : folder.name()),
        network_step_(engine, folder.name() + network_suffix) {}

  Status run() {
    Status outcome = build();
    if (outcome) outcome = serve();
    init_.close();
    Status removed =
        outcome && plan_.image.is_being_built() ? container_.stop() : container_.remove();
    if (removed && plan_.backend == Backend::docker) removed = network_step_.remove();
    Status last_check = undo_changes();
    baselines_.leave();
    if (!last_check) return last_check;
    return outcome ? removed : outcome;
  }

 private:
  // Every step of making a container, in order. Init takes the rest: see init/main.cpp.
  Status build() {
    EGRET_TRY(guard_files());
    EGRET_ASSIGN(const Path boot,
                 folder_.add("boot", {{std::string(init_name), std::string(init_program())}}));
    EGRET_ASSIGN(const Fd door, listen_in(boot));
    EGRET_ASSIGN(const Binds binds, make_binds(plan_, *lookout_, folder_, boot));
    EGRET_ASSIGN(const auto paths, prepare_mount_points(plan_, binds));
    EGRET_ASSIGN(const PathWatch mounted, PathWatch::start(paths));

    // gVisor's own terminals know no Ctrl-C and no erasing, so there the engine makes it.
    const bool with_terminal = egret_.has_terminal && plan_.backend == Backend::gvisor;
    EGRET_TRY(container_.create(plan_, binds, with_terminal));
    EGRET_ASSIGN(const Fd terminal, with_terminal ? container_.attach() : Fd());
    EGRET_TRY(with_setup_hint(container_.start()));
    EGRET_ASSIGN(init_, admit(door, container_));
    // Before init or the network step does anything in those mounts.
    EGRET_TRY(mounted.check());
    EGRET_TRY(instruct_init());
    EGRET_ASSIGN(const auto raw_sockets, set_up_network(door, boot));
    ::unlink((boot / socket_name).c_str());
    // What has appeared meanwhile is not covered.
    EGRET_ASSIGN(const auto exposed, lookout_->find_uncovered());
    if (!exposed.empty()) return error("the policy changed as the container started; try again");

    std::vector<int> for_egret;
    if (terminal) for_egret.push_back(terminal.get());
    for (const Fd& socket : raw_sockets) for_egret.push_back(socket.get());
    return egret_.control.send(Say::ready, 0, {}, for_egret);
  }

  Status guard_files() {
    std::vector<Path> repositories;
    for (const Path& folder : plan_.git_folders) {
      repositories.push_back(host_path_in(plan_.mount_holding(folder), folder));
    }
    EGRET_TRY(GitGuard::make_hooks_folders(repositories));
    EGRET_ASSIGN(Lookout lookout, Lookout::start(plan_));
    lookout_.emplace(std::move(lookout));
    if (repositories.empty()) return {};
    EGRET_ASSIGN(baselines_, GitBaselines::open(plan_.git_baselines));
    EGRET_ASSIGN(git_, GitGuard::start(repositories, baselines_));
    return {};
  }

  Status with_setup_hint(Status status) const {
    if (status || plan_.backend != Backend::gvisor) return status;
    return error("{}\n{}", status.error().message, gvisor_setup);
  }

  Result<Channel> admit(const Fd& door, const Container& source) const {
    std::array<pollfd, 3> waits{
        {{door.get(), POLLIN, 0}, {source.fd(), POLLIN, 0}, {egret_.control.fd(), POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), start_patience_ms);
    if (waits[0].revents != 0) {
      Fd caller(::accept4(door.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!caller) return system_error("cannot hear the container");
      return Channel(std::move(caller));
    }
    if (waits[1].revents == 0) return error("the container did not start in time");
    const auto status = source.exit_status().value_or(-1);
    if (status == exit_unconnected) {
      return with_setup_hint(error("the container cannot reach egret's socket")).error();
    }
    return error(
        "the container ended as it started, with status {}. {} must allow programs to run, and the "
        "engine must be on this machine",
        status, shown(plan_.container_folders));
  }

  // The helper's copies of the two channels are closed on return, so that init's death shows.
  Status instruct_init() {
    const Channel sockets = std::move(egret_.sockets);
    const Channel session = std::move(egret_.init);
    EGRET_ASSIGN(const Fd plan, plan_as_file(plan_));
    EGRET_ASSIGN(const std::string filter, make_seccomp_filter(false));
    const Heritage heritage = own_heritage();
    EGRET_TRY(init_.send(Say::plan, 0, std::string(bytes_of(heritage)) + filter,
                         {plan.get(), sockets.fd(), session.fd()}));
    EGRET_TRY(init_.expect(Say::ready));
    return {};
  }

  // The one process with capabilities has ended when this returns.
  Result<std::vector<Fd>> set_up_network(const Fd& door, const Path& boot) {
    const bool apart = plan_.backend == Backend::docker;
    if (apart) EGRET_TRY(network_step_.create_network_step(plan_, boot, container_));
    EGRET_TRY(apart ? network_step_.start() : container_.exec_network_step());
    EGRET_ASSIGN(const Channel step, admit(door, apart ? network_step_ : container_));
    EGRET_TRY(step.send(Say::start, static_cast<int>(plan_.backend)));
    auto done = step.expect(Say::ready, apart ? raw_protocols.size() : 0);
    if (!done) return with_setup_hint(done.error()).error();
    EGRET_TRY(step.expect(Say::closed));
    return std::move(done->descriptors);
  }

  // Until the container ends or egret does. Neither egret nor init has anything more to say on
  // these channels. Under gVisor the agent can write on init's, so the checks go on whatever comes.
  Status serve() {
    using Clock = std::chrono::steady_clock;
    for (auto deadline = Clock::time_point::max(); Clock::now() < deadline;) {
      const bool ending = deadline != Clock::time_point::max();
      std::array<pollfd, 4> waits{{{egret_.control.fd(), POLLIN, 0},
                                   {container_.fd(), POLLIN, 0},
                                   {ending ? -1 : init_.fd(), POLLIN, 0},
                                   {lookout_->fd(), POLLIN, 0}}};
      if (::poll(waits.data(), waits.size(), Lookout::interval.count()) < 0 && errno != EINTR) {
        return system_error("cannot watch the sandbox");
      }
      if (waits[0].revents != 0 || waits[1].revents != 0) break;
      if (waits[2].revents != 0) deadline = Clock::now() + exit_patience;
      EGRET_TRY(check_files());
    }
    return {};
  }

  Status check_files() {
    EGRET_TRY(egret_.report(Say::policy_exposed, lookout_->find_uncovered()));
    return undo_changes();
  }

  Status undo_changes() {
    EGRET_TRY(egret_.report(Say::git_undone, git_.check()));
    return lookout_ ? egret_.report(Say::link_restored, lookout_->restore_links()) : Status{};
  }

  Commission& egret_;
  const SandboxPlan& plan_;
  const RunFolder& folder_;
  Container container_;
  Container network_step_;
  Channel init_;
  GitBaselines baselines_;
  GitGuard git_;
  std::optional<Lookout> lookout_;
};

}  // namespace

Status run_helper(Commission& commission) {
  EGRET_ASSIGN(const Engine engine, Engine::connect(commission.plan.image.engine));
  // A helper that is killed between making a container and starting it leaves that behind.
  const auto remove = [&](const std::string& name) {
    for (const char* suffix : {"", network_suffix})
      std::ignore = Container(engine, name + suffix).remove();
  };
  EGRET_ASSIGN(const RunFolder folder, RunFolder::make(commission.plan.container_folders, remove));
  return ContainerHelper(commission, engine, folder).run();
}

}  // namespace egret::sandbox::docker
