#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "config/node.h"
#include "sandbox-launcher/environment/recipe.h"
#include "sandbox-launcher/services.h"

namespace egret::sandbox {

enum class Backend { netns, docker, gvisor };

// In the order of Backend.
inline constexpr std::array<std::string_view, 3> backend_names{"netns", "docker", "gvisor"};

std::optional<Backend> backend_named(std::string_view name);
inline std::string_view name_of(Backend backend) {
  return backend_names.at(static_cast<std::size_t>(backend));
}

// Whether Docker could know an image by this name. If so, it is safe in a URL and on a terminal.
bool is_image_name(std::string_view name);

enum class WorkspaceMode { direct, review, read_only };

// Adds the entries of a map of variables, in their order.
Status read_env_map(const config::Node& node,
                    std::vector<std::pair<std::string, std::string>>& env);

// An entry of `read`, `write` or `dotfiles`.
struct SharedPath {
  Path from;
  std::optional<Path> to;  // Where it appears inside, if not at its own path.
  std::string position;    // Where the policy names it, for errors.
};

// The policy's `sandbox` section.
struct Settings {
  std::optional<Backend> backend;  // netns if none is named.
  std::string image;
  std::optional<Path> workspace;
  WorkspaceMode workspace_mode = WorkspaceMode::direct;
  std::vector<SharedPath> readable;
  std::vector<SharedPath> writable;
  std::vector<SharedPath> dotfiles;  // Readable, if they exist and seem to hold no secret.
  std::vector<Path> hidden;          // Absolute, or relative to the workspace. A name may hold `*`.
  std::vector<std::pair<std::string, std::string>> env;
  std::vector<std::string> env_passthrough;
  std::map<std::string, std::string> wrappers;  // Shell scripts, by the program's name.
  std::vector<Service> services;
  std::vector<std::string> runtime;
  std::optional<BuildRecipe> build;
  bool nested = false;
  std::vector<std::uint16_t> published_ports;  // Inside, and reachable on the host's loopback.
  std::vector<std::uint16_t> host_ports;       // On the host's loopback, and reachable inside.

  static Result<Settings> read(const config::Node& node);
};

}  // namespace egret::sandbox
