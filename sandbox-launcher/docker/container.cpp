#include "sandbox-launcher/docker/container.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <climits>
#include <tuple>

#include "sandbox-launcher/docker/image.h"
#include "sandbox-launcher/docker/protocol.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/process/gauges.h"

namespace egret::sandbox::docker {
namespace {

using JsonList = boost::json::array;
using JsonObject = boost::json::object;

constexpr int removal_patience_ms = 60'000;

std::string init_inside() { return fmt::format("{}/{}", boot_folder, init_name); }

// A shared workspace may need them. Root sheds its own, as under netns.
JsonList other_groups(const Path& engine_socket) {
  std::vector<gid_t> groups(NGROUPS_MAX);
  const int count = ::geteuid() == 0 ? 0 : ::getgroups(NGROUPS_MAX, groups.data());
  groups.resize(static_cast<std::size_t>(std::max(count, 0)));
  struct stat socket {};
  if (::stat(engine_socket.c_str(), &socket) == 0) std::erase(groups, socket.st_gid);
  JsonList list;
  for (const gid_t group : groups) list.emplace_back(std::to_string(group));
  return list;
}

// What both kinds of container are: init alone, with no rights.
JsonObject plain_settings(const SandboxPlan& plan, const Binds& binds) {
  JsonList mounts;
  JsonObject in_memory;
  const bool is_root = plan.image.is_being_built();
  for (const auto& [target, bind] : binds) {
    if (bind.source.empty()) {
      // runc gives it the mode of the folder that it covers, so the user must own it.
      in_memory[target.native()] =
          fmt::format("{},exec,mode=1777,uid={},gid={}", bind.writable ? "rw" : "ro",
                      is_root ? 0 : ::geteuid(), is_root ? 0 : ::getegid());
      continue;
    }
    mounts.push_back(JsonObject{{"Type", "bind"},
                                {"Source", bind.source.native()},
                                {"Target", target.native()},
                                {"ReadOnly", !bind.writable},
                                {"BindOptions", JsonObject{{"NonRecursive", !bind.writable}}}});
  }
  JsonObject host{{"Runtime", std::string(runtime_of(plan.backend))},
                  {"CapDrop", JsonList{"ALL"}},
                  {"SecurityOpt", JsonList{"no-new-privileges"}},
                  {"ReadonlyRootfs", true},
                  {"Mounts", std::move(mounts)},
                  {"Tmpfs", std::move(in_memory)},
                  {"AutoRemove", true},
                  // An engine can be given other defaults for these.
                  {"Init", false},
                  {"IpcMode", "private"},
                  {"CgroupnsMode", "private"},
                  {"UsernsMode", "host"},
                  {"LogConfig", JsonObject{{"Type", "none"}}}};
  return {{"Image", plan.image.id},
          {"Labels", JsonObject{{"egret.workspace", plan.workspace.native()}}},
          // Nothing that the image names may run.
          {"Entrypoint", JsonList{boost::json::string(init_inside())}},
          {"Healthcheck", JsonObject{{"Test", JsonList{"NONE"}}}},
          {"WorkingDir", "/"},
          {"StopSignal", "SIGKILL"},
          {"HostConfig", std::move(host)}};
}

// gVisor's kernel is in the cgroup too, and its threads are not the agent's. So there init's census
// is the limit, and the cgroup only bounds what that misses.
void add_bounds(JsonObject& host, const SandboxPlan& plan) {
  constexpr std::uint64_t room_for_gvisor = std::uint64_t{256} << 20;
  const Bounds& bounds = plan.bounds;
  const bool is_gvisor = plan.backend == Backend::gvisor;
  if (bounds.memory > 0) {
    const std::uint64_t most = is_gvisor ? 2 * bounds.memory + room_for_gvisor : bounds.memory;
    host["Memory"] = most;
    host["MemorySwap"] = most;  // Memory and swap together.
  }
  if (bounds.pids > 0 && !is_gvisor) host["PidsLimit"] = bounds.pids + container_init_threads;
}

}  // namespace

std::string Container::path(std::string_view rest) const {
  return fmt::format("/containers/{}{}", name_, rest);
}

Status Container::create(const SandboxPlan& plan, const Binds& binds, bool with_terminal) {
  JsonObject settings = plain_settings(plan, binds);
  settings["User"] = fmt::format("{}:{}", ::geteuid(), ::getegid());
  settings["Hostname"] = std::string(host_name);
  settings["Tty"] = with_terminal;
  settings["OpenStdin"] = with_terminal;
  JsonObject& host = settings["HostConfig"].as_object();
  host["GroupAdd"] = other_groups(plan.image.engine);
  host["NetworkMode"] = "none";
  add_bounds(host, plan);
  // The gateway binds its ports with no capability.
  host["Sysctls"] = JsonObject{{"net.ipv4.ip_unprivileged_port_start", "0"}};
  if (!plan.image.is_being_built()) return create_from(settings);

  // Root could leave its own files, or a program that makes anyone root, in a folder of the host's.
  for (const auto& [target, bind] : binds) {
    if (bind.writable && !bind.source.empty())
      return error("a build in a container cannot write the host's {}", shown(bind.source));
  }
  host["ReadonlyRootfs"] = false;
  host["AutoRemove"] = false;
  // What a package manager needs to give files their owners, and to drop to a user of its own.
  host["CapAdd"] = JsonList{"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID"};
  settings["User"] = "0:0";
  return create_from(settings, "next-exit");
}

Status Container::create_network_step(const SandboxPlan& plan, const Path& boot,
                                      const Container& agents) {
  // With /run in memory, no link of the image's lies on the way to init.
  JsonObject settings = plain_settings(plan, {{"/run", {.writable = true}}, {boot_folder, {boot}}});
  settings["User"] = "0:0";
  settings["Cmd"] = JsonList{boost::json::string(std::string(network_flag))};
  JsonObject& host = settings["HostConfig"].as_object();
  host["NetworkMode"] = "container:" + agents.name_;
  host["CapAdd"] = JsonList{"NET_ADMIN", "NET_RAW"};
  return create_from(settings);
}

Status Container::create_from(const Json& settings, std::string_view end) {
  EGRET_TRY(engine_.ask("POST", "/containers/create?name=" + name_, settings));
  EGRET_ASSIGN(end_, engine_.follow(path(fmt::format("/wait?condition={}", end))));
  return {};
}

Result<Fd> Container::attach() const {
  // The engine always has keys that detach. No keyboard sends these bytes.
  EGRET_ASSIGN(Fd stream, engine_.follow(path("/attach?stream=1&stdin=1&stdout=1&stderr=1"
                                              "&detachKeys=%FF,%FE,%FF,%FD,%FF,%FC,%FF,%FB")));
  if (::fcntl(stream.get(), F_SETFL, O_NONBLOCK) != 0) {
    return system_error("cannot use the container's terminal");
  }
  return stream;
}

Status Container::start() const {
  EGRET_TRY(engine_.ask("POST", path("/start")));
  return {};
}

Status Container::exec_network_step() const {
  const JsonObject step{{"Cmd", JsonList{init_inside(), std::string(network_flag)}},
                        {"User", "0:0"},
                        {"Privileged", true}};
  EGRET_ASSIGN(const Json made, engine_.ask("POST", path("/exec"), step));
  EGRET_TRY(engine_.ask("POST", fmt::format("/exec/{}/start", text_at(made, "/Id")),
                        JsonObject{{"Detach", true}}));
  return {};
}

std::optional<std::int64_t> Container::exit_status() const {
  const auto answer = Engine::read_body(end_);
  const auto* status = answer ? json_at(*answer, "/StatusCode").if_int64() : nullptr;
  return status != nullptr ? std::optional(*status) : std::nullopt;
}

Status Container::stop() const {
  std::ignore = engine_.ask("POST", path("/kill"));  // It is refused if all has ended.
  EGRET_TRY(engine_.ask("POST", path("/wait?condition=not-running")));
  return {};
}

Status Container::remove() const {
  const auto removed = engine_.ask("DELETE", path("?force=1&v=1"));
  if (removed || removed.error().code == ENOENT) return {};
  // The engine refuses while it is doing the same by itself.
  pollfd gone{fd(), POLLIN, 0};
  if (end_ && ::poll(&gone, 1, removal_patience_ms) > 0) return {};
  return error("cannot remove the container {}: {}", name_, removed.error().message);
}

}  // namespace egret::sandbox::docker
