#pragma once

#include <chrono>
#include <memory>

#include "cli/client_setup.h"
#include "cli/live/presence.h"
#include "cli/serve/options.h"
#include "proxy/sidecar/sidecar.h"
#include "tls-mitm/authority.h"

namespace egret::cli {

// The main thread of `egret serve`, from when everything is in hand until the clients are gone.
class Service {
 public:
  // Whatever is referred to must outlive the service.
  struct Parts {
    const Globals& globals;
    const ServeOptions& options;
    const Path& state_folder;
    const tls::Authority& authority;
    LiveAgents& agents;
    RunLog& log;
    Presence& presence;
    std::size_t threads = 1;
    std::size_t agent_memory = 1;
    std::chrono::seconds drain_time;
  };

  explicit Service(const Parts& parts) : parts_(parts) {}
  ~Service() { parts_.presence.stop_overseeing(); }

  // Serves until a signal says to stop, and then drains. An error means that it never began.
  Status run(proxy::OpenEntrances listeners);

 private:
  Status start(proxy::OpenEntrances listeners);
  void announce() const;
  void serve_until_stopped(const Fd& signals);
  void drain(const Fd& signals);
  std::optional<int> attend(const Fd& signals, std::chrono::milliseconds patience);
  control::Message answer(const control::Message& request);

  void apply();
  Status derive_passwords();
  std::shared_ptr<const proxy::Roster> make_roster() const;
  void publish_readings();
  Status export_files() const;
  ClientSetup client_of(const proxy::Agent& agent) const;

  Parts parts_;
  std::vector<proxy::Entrance> listeners_;
  std::map<std::string, std::string> passwords_;  // By agent.
  std::unique_ptr<proxy::Sidecar> sidecar_;
};

}  // namespace egret::cli
