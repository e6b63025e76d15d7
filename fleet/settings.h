// The policy's `fleet` section.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "config/node.h"
#include "vault/spec.h"

namespace egret::vault {
class Sources;
}

namespace egret::fleet {

struct Settings {
  // The connection string is in one of these. One that is typed holds no password.
  std::optional<vault::CredentialSpec> source;
  std::string typed;

  std::optional<Path> key_file;

  // How long a gateway uses credentials and leases without word from the database.
  std::chrono::seconds max_silence{30};

  // Nothing if there is no such section.
  static Result<std::optional<Settings>> read(const config::Node& node);

  Result<Secret> address(vault::Sources& sources) const;

  // Is the same for two that say the same.
  std::string outline() const;
};

}  // namespace egret::fleet
