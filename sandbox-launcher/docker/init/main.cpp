// Process 1 of a container. It is static, and asks nothing of the image.

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstdlib>
#include <future>
#include <thread>
#include <tuple>

#include "sandbox-launcher/docker/init/relay.h"
#include "sandbox-launcher/docker/protocol.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/netns/network.h"
#include "sandbox-launcher/process/channel.h"
#include "sandbox-launcher/process/init.h"
#include "sandbox-launcher/process/plan_codec.h"
#include "sandbox-launcher/process/seccomp.h"

namespace egret::sandbox::docker {
namespace {

Channel call_helper() {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("{}/{}", boot_folder, socket_name).copy(address.sun_path, sizeof address.sun_path);
  Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    ::_exit(exit_unconnected);
  }
  return Channel(std::move(socket));
}

// Older versions of gVisor have a /dev/tty that never opens, so that no password prompt works.
// They also let any process open init's descriptors.
void mend_terminal_device() {
  constexpr const char* inits_input = "/proc/1/fd/0";
  const bool broken = !Fd(::open("/dev/tty", O_RDWR | O_NOCTTY)) && errno == EIO;
  if (broken && ::isatty(Fd(::open(inits_input, O_RDWR | O_NOCTTY)).get()) != 0 &&
      ::unlink("/dev/tty") == 0) {
    std::ignore = ::symlink(inits_input, "/dev/tty");
  }
}

Status take_network_step(const Channel& helper) {
  EGRET_ASSIGN(const Message order, helper.expect(Say::start));
  const auto backend = static_cast<Backend>(order.number);
  EGRET_TRY(netns::set_up_network(backend));
  if (backend == Backend::gvisor) {
    mend_terminal_device();
    return helper.send(Say::ready);
  }

  std::vector<Fd> sockets;
  std::vector<int> numbers;
  for (const int protocol : raw_protocols) {
    const Fd& made = sockets.emplace_back(::socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK, protocol));
    if (!made) return system_error("cannot watch for refused connections");
    numbers.push_back(made.get());
  }
  return helper.send(Say::ready, 0, {}, numbers);
}

// The engine makes folders in memory, but puts nothing in them.
Status fill_memory(const SandboxPlan& plan) {
  for (const Mount& mount : plan.mounts) {
    if (!mount.writable) continue;
    for (const auto& [name, contents] : mount.contents) {
      const Path path = mount.target / name;
      std::error_code told_below;
      std::filesystem::create_directories(path.parent_path(), told_below);
      const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (!file || ::write(file.get(), contents.data(), contents.size()) != std::ssize(contents)) {
        return system_error("cannot write {} in the sandbox", shown(path));
      }
    }
  }
  return {};
}

// The engine follows the image's links to where it mounts. With one of its own on the way, a build
// could have a cover land beside what it is to hide.
Status refuse_links_to_mounts(const SandboxPlan& plan) {
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::device) continue;
    std::error_code hidden;
    const Path real = std::filesystem::canonical(mount.target, hidden);
    if (hidden || real == mount.target) continue;
    return error("the environment's image has a link on the way to {}; build one without",
                 shown(mount.target));
  }
  return {};
}

// `text` is that of the `plan` message.
Status take_on(std::string_view text) {
  Heritage heritage;
  if (text.size() < sizeof heritage) return error("a damaged message from egret");
  std::memcpy(&heritage, text.data(), sizeof heritage);
  ::umask(heritage.file_mask);
  for (std::size_t i = 0; i < ignorable_signals.size(); ++i) {
    std::ignore = ::signal(ignorable_signals.at(i), heritage.ignored.at(i) ? SIG_IGN : SIG_DFL);
  }
  return install_seccomp_filter(text.substr(sizeof heritage));
}

// A kernel delivers what a client wrote just before it ended, and so must the relay.
[[noreturn]] void run_beside_relay(const SandboxPlan& plan, const Channel& egret,
                                   const Channel& orders) {
  const Fd last_call(::eventfd(0, EFD_CLOEXEC));
  const auto relay = std::async(std::launch::async, run_relay, orders.fd(), last_call.get());
  run_init(plan, egret, {}, [&] {
    ::kill(-1, SIGKILL);  // All that is in the container, as the kernel is about to do.
    ::eventfd_write(last_call.get(), 1);
    relay.wait_for(std::chrono::seconds(2));
  });
}

// Returns only if it fails.
Status become_init(const Channel& helper) {
  if (::getpid() != 1) return error("egret's init is not the container's first process");
  // The agent has the same user id, and must not get at these channels.
  if (::prctl(PR_SET_DUMPABLE, 0) != 0) return system_error("cannot shield the sandbox's init");
  ::clearenv();
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);

  EGRET_ASSIGN(Message message, helper.expect(Say::plan, 3));
  EGRET_ASSIGN(const SandboxPlan plan, read_plan(Fd(std::move(message.descriptors[0]))));
  const Channel sockets(std::move(message.descriptors[1]));
  const Channel egret(std::move(message.descriptors[2]));
  EGRET_TRY(take_on(message.text));
  if (plan.image.is_layer) EGRET_TRY(refuse_links_to_mounts(plan));
  EGRET_TRY(fill_memory(plan));
  EGRET_TRY(helper.send(Say::ready));

  // The agent must not run on with nobody to guard the host's files.
  const std::jthread lifeline([&] {
    std::ignore = helper.receive();
    ::_exit(EXIT_FAILURE);
  });
  if (plan.backend == Backend::gvisor) run_beside_relay(plan, egret, sockets);
  const std::jthread network([&] {
    while (sockets.hand_out_socket()) {
    }
  });
  run_init(plan, egret, Quotas::of_container(plan.bounds));
}

}  // namespace
}  // namespace egret::sandbox::docker

int main(int argc, char** argv) try {
  using namespace egret::sandbox::docker;
  const auto helper = call_helper();
  const bool for_network = argc == 2 && argv[1] == network_flag;
  const egret::Status outcome = for_network ? take_network_step(helper) : become_init(helper);
  if (!outcome) helper.send_failure(outcome.error());
  // The helper takes the channel's closing for this process's end, so the kernel must close it.
  ::_exit(outcome ? EXIT_SUCCESS : EXIT_FAILURE);
} catch (const std::exception&) {
  return EXIT_FAILURE;
}
