#include "sandbox-launcher/docker/launcher.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

#include "sandbox-launcher/docker/carriers.h"
#include "sandbox-launcher/docker/protocol.h"
#include "sandbox-launcher/process/stand_in.h"

namespace egret::sandbox::docker {
namespace {

class DockerSandbox final : public Sandbox {
 public:
  explicit DockerSandbox(std::unique_ptr<HelperProcess> helper) : Sandbox(std::move(helper)) {}

  Status await_ready() {
    EGRET_ASSIGN(raw_sockets_, helper().await_ready());
    return {};
  }

  Result<Fd> open_socket(int domain, int type, int protocol) override {
    const auto* raw = std::ranges::find(raw_protocols, protocol);
    if (type != SOCK_RAW || domain != AF_INET || raw == raw_protocols.end()) {
      return helper().open_socket({domain, type, protocol});
    }
    const Fd& made = raw_sockets_.at(static_cast<std::size_t>(raw - raw_protocols.begin()));
    Fd copy(::fcntl(made.get(), F_DUPFD_CLOEXEC, 0));
    if (!copy) return system_error("cannot open a socket in the sandbox");
    return copy;
  }

  Result<int> run(const Observer& observer) override {
    return stand_in_for_command(helper(), observer);
  }

 private:
  std::vector<Fd> raw_sockets_;
};

class GvisorSandbox final : public Sandbox {
 public:
  explicit GvisorSandbox(std::unique_ptr<HelperProcess> helper) : Sandbox(std::move(helper)) {}

  Status await_ready() {
    EGRET_ASSIGN(auto given, helper().await_ready());
    if (!given.empty()) terminal_ = std::move(given.front());
    return {};
  }

  Result<Fd> open_socket(int /*domain*/, int /*type*/, int /*protocol*/) override {
    return error("gVisor cannot hand out its sockets");
  }

  std::optional<int> relay() const override { return helper().sockets().fd(); }

  Result<int> run(const Observer& observer) override {
    const auto carry = [this](int stream) { return carriers_.carry(stream); };
    auto status = stand_in_for_command(helper(), observer, {std::move(terminal_), carry, true});
    ::shutdown(helper().init().fd(), SHUT_RDWR);  // Ends the container even if the helper is gone.
    carriers_.finish();
    return status;
  }

 private:
  Fd terminal_;
  Carriers carriers_;
};

template <typename Kind>
Result<std::unique_ptr<Sandbox>> launch_as(std::unique_ptr<HelperProcess> helper) {
  auto sandbox = std::make_unique<Kind>(std::move(helper));
  EGRET_TRY(sandbox->await_ready());
  return std::unique_ptr<Sandbox>(std::move(sandbox));
}

}  // namespace

Result<std::unique_ptr<Sandbox>> launch(Backend backend, std::unique_ptr<HelperProcess> helper) {
  return backend == Backend::gvisor ? launch_as<GvisorSandbox>(std::move(helper))
                                    : launch_as<DockerSandbox>(std::move(helper));
}

}  // namespace egret::sandbox::docker
