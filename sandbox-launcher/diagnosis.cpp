#include "sandbox-launcher/diagnosis.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdlib>

#include "base/environment.h"
#include "sandbox-launcher/docker/image.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/netns/cgroups.h"
#include "sandbox-launcher/process/landlock.h"
#include "sandbox-launcher/sandbox.h"
#include "sandbox-launcher/trust_stores.h"

namespace egret::sandbox {
namespace {

using Outcome = Check::Outcome;

// What the gateway needs most rights for: a low port, and a raw socket.
Status try_listening(Sandbox& sandbox) {
  EGRET_TRY(sandbox.open_socket(AF_INET, SOCK_RAW, IPPROTO_TCP));
  EGRET_ASSIGN(const Fd socket, sandbox.open_socket(AF_INET, SOCK_DGRAM, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(53), .sin_addr = {htonl(own_address)}};
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return system_error("cannot listen in the sandbox");
  }
  return {};
}

// Nothing less than the whole will do: a machine may allow the namespaces and refuse a later step.
Status try_sandbox_in(const Path& scratch) {
  EGRET_TRY(make_private_folder(scratch / "workspace"));
  EGRET_ASSIGN(const SandboxPlan plan, make_plan({.command = {"/bin/sh", "-c", ":"},
                                                  .workspace_flag = scratch / "workspace",
                                                  .state_folder = scratch / "state"}));
  EGRET_ASSIGN(auto helper, HelperProcess::spawn());
  EGRET_TRY(order(plan, *helper));
  EGRET_ASSIGN(const auto sandbox, prepare(plan, std::move(helper)));
  EGRET_TRY(try_listening(*sandbox));
  EGRET_ASSIGN(const int status, sandbox->run({}));
  if (status != 0) return error("a shell in the sandbox ended with status {}", status);
  return {};
}

Status try_sandbox() {
  std::string scratch = variable("TMPDIR").value_or("/tmp") + "/egret-doctor-XXXXXX";
  if (::mkdtemp(scratch.data()) == nullptr) return system_error("cannot make {}", shown(scratch));
  Status outcome = try_sandbox_in(scratch);
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
  return outcome;
}

Check check_sandbox() {
  const Status tried = try_sandbox();
  if (!tried) return {"sandbox", Outcome::failed, tried.error().message};
  return {"sandbox", Outcome::ok, "namespaces, mounts, network and seccomp all work"};
}

Check check_landlock() {
  const int version = landlock_version();
  if (version >= landlock_files_version) {
    return {"landlock", Outcome::ok, fmt::format("version {}", version)};
  }
  return {"landlock", Outcome::warning,
          "not available, so the mounts alone confine files\n"
          "It takes Linux 5.19 or later, with landlock in the kernel's lsm= list."};
}

Check check_limits() {
  auto cgroups = netns::Cgroups::make({.memory = std::uint64_t{1} << 30, .pids = 100});
  const int for_memory = cgroups.version_for(Resource::memory);
  const int for_pids = cgroups.version_for(Resource::pids);
  cgroups.remove();
  const auto means = [](int version, std::string_view other) {
    return version > 0 ? fmt::format("a cgroup (v{})", version) : std::string(other);
  };
  std::string detail = fmt::format(
      "max_memory by {}; max_pids by {}", means(for_memory, "watching /proc"),
      means(for_pids, ::getuid() == 0 ? "watching /proc" : "RLIMIT_NPROC and watching /proc"));
  if (for_memory == 0 || for_pids == 0) detail += ", since no cgroup is delegated for that";
  return {"limits", Outcome::ok, detail};
}

Check check_roots() {
  if (const auto roots = system_roots()) return {"roots", Outcome::ok, shown(*roots)};
  return {"roots", Outcome::warning,
          "no root certificates, so no public origin can be verified\n"
          "Install the ca-certificates package."};
}

// Only those who choose these backends need them.
Check check_backend_engine(Backend backend) {
  const auto found = docker::check_engine(backend);
  return {std::string(name_of(backend)), found ? Outcome::ok : Outcome::warning,
          found ? *found : "this backend is not available: " + found.error().message};
}

}  // namespace

std::vector<Check> check_machine() {
  return {check_sandbox(),
          check_landlock(),
          check_limits(),
          check_roots(),
          check_backend_engine(Backend::docker),
          check_backend_engine(Backend::gvisor)};
}

}  // namespace egret::sandbox
