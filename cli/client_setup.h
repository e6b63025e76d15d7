// What a client of `serve` needs: its variables, and the files that make it trust the gateway.
// Nothing here is a real credential.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/destination.h"
#include "base/file.h"
#include "sandbox-launcher/variables.h"
#include "vault/delivery.h"

namespace egret::cli {

struct ClientSetup {
  std::string agent;
  vault::Delivery phantoms;
  Destination proxy;             // As the client reaches it.
  std::optional<Path> key_file;  // Its fleet's, if it has one.
};

// The git configuration that makes a plain `git clone` send the phantoms.
std::string git_helpers_for(const vault::Delivery& phantoms);

// How a client reaches `listener`: at its own address, or on loopback if it takes every address.
Destination proxy_at(const Endpoint& listener);

// The proxy's URL with the agent's name and proxy password in it, the phantoms, and whatever makes
// clients trust the CA bundle that they see at `bundle`.
Result<sandbox::Variables> client_variables(const ClientSetup& client, const Path& state_folder,
                                            const Path& bundle);

enum class VariableFormat {
  shell,     // `export NAME=VALUE`, quoted for `eval`.
  env_file,  // `NAME=VALUE`, for Compose's `env_file` and `docker run --env-file`.
  json,      // One object on one line.
};

// Whole lines. Fails for an env file if Docker and Compose would read a value differently.
Result<std::string> format_variables(const sandbox::Variables& variables, VariableFormat format);

// Keeps the system's roots and `ca_certificate` in a file of the state folder, and returns its
// path.
Result<Path> save_bundle(const Path& state_folder, std::string_view ca_certificate);

// Gives each client a folder of its name in `folder`, to be mounted read-only at /run/egret in its
// container; docs/compose.md lists the files. Any user can read an agent's folder, so `folder` gets
// mode 0700 if this call makes it. Each file is replaced whole, and only if it has changed. Folders
// are never replaced or removed, since they may be mounted.
Status export_client_files(const Path& folder, std::span<const ClientSetup> clients,
                           const Path& state_folder, std::string_view ca_certificate);

}  // namespace egret::cli
