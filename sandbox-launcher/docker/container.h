#pragma once

#include <string>

#include "sandbox-launcher/docker/binds.h"
#include "sandbox-launcher/docker/engine.h"

namespace egret::sandbox::docker {

// One container, whose only program is init. The engine is told nothing of the command or its
// variables. It removes the container by itself when init ends, unless that is a build's.
class Container {
 public:
  // `engine` must outlive this.
  Container(const Engine& engine, std::string name) : engine_(engine), name_(std::move(name)) {}

  Status create(const SandboxPlan& plan, const Binds& binds, bool with_terminal);
  // A non-blocking socket that leads to that terminal. Call it before start().
  Result<Fd> attach() const;
  Status start() const;

  // Init's network step needs capabilities, which the agent's container never has. Under Docker it
  // is a container of its own, which shares that one's network and nothing else.
  Status create_network_step(const SandboxPlan& plan, const Path& boot, const Container& agents);
  // gVisor's network cannot be shared, but its capabilities mean nothing to the host. So there the
  // step runs in this container. It does not wait.
  Status exec_network_step() const;

  // Readable once the container is gone. Init's status can then be had, once.
  int fd() const { return end_.get(); }
  std::optional<std::int64_t> exit_status() const;

  // Kills what is inside, and waits until the container is gone.
  Status remove() const;
  // For a build's: the same, but its files stay.
  Status stop() const;

 private:
  Status create_from(const Json& settings, std::string_view end = "removed");
  std::string path(std::string_view rest = {}) const;

  const Engine& engine_;
  std::string name_;
  Fd end_;
};

}  // namespace egret::sandbox::docker
