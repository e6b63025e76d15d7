// `sandbox.services`: helpers, such as a database, that run beside the command.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "config/node.h"

namespace egret::sandbox {

struct Service {
  std::string name;
  std::vector<std::string> command;
  std::vector<std::string> ready;  // A command that succeeds once it is ready, if not empty.
  std::uint16_t port = 0;          // It is not ready until this takes connections, if not zero.
  std::uint32_t timeout_seconds = 0;
  std::map<std::string, std::string> env;      // For the service alone.
  std::map<std::string, std::string> exports;  // For everything inside, such as DATABASE_URL.
};

// In the order in which they start.
Result<std::vector<Service>> read_services(const config::Node& node);

}  // namespace egret::sandbox
