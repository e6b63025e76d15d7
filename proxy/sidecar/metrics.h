#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "proxy/oversight/fleet_link.h"
#include "proxy/pipeline/meter.h"
#include "proxy/sidecar/process_use.h"

namespace egret::proxy {

// What a sidecar tells Prometheus. docs/serve.md lists the metrics.
struct Readings {
  std::map<std::string, Meter> meters;                // By agent. Strangers are under "".
  std::map<std::string, std::string> policy_digests;  // By agent.
  std::map<std::string, std::size_t> unavailable_credentials;
  std::map<std::string, std::size_t> memory;  // What is claimed of each agent's budget.
  std::optional<ProcessUse> process;
  std::size_t connections = 0;
  std::size_t threads = 0;
  bool ready = false;
  std::uint64_t reloads_applied = 0;
  std::uint64_t reloads_rejected = 0;
  bool last_reload_ok = true;
  std::shared_ptr<const FleetLink> fleet;  // Null for a lone gateway.
};

// In Prometheus's text format, version 0.0.4.
std::string format_metrics(const Readings& readings);

}  // namespace egret::proxy
