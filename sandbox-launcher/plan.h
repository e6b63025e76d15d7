// What a sandbox will hold, worked out as data before anything is started.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "sandbox-launcher/settings.h"

namespace egret::sandbox {

// The sandbox's one address besides loopback: 198.18.0.1.
inline constexpr std::uint32_t own_address = 0xC6120001;
// The gateway's proxy port, on the sandbox's 127.0.0.1.
inline constexpr std::uint16_t proxy_port = 3128;

// Its ports on every address: DNS, and HTTP and HTTPS for clients that know of no proxy.
inline constexpr std::uint16_t dns_port = 53;
inline constexpr std::array<std::uint16_t, 2> captured_ports{80, 443};

constexpr bool is_captured_port(std::uint16_t port) {
  return std::ranges::count(captured_ports, port) > 0;
}

constexpr bool is_gateway_port(std::uint16_t port) {
  return port == proxy_port || port == dns_port || is_captured_port(port);
}

// The places in which some run, under any policy or none, could have made or moved a link.
using PlaceHistory = std::function<std::vector<Path>(const Path& link)>;

// A package manager's configuration, written for the sandbox. It goes in `files_folder`.
struct ClientFile {
  std::string name;
  std::string contents;
  std::vector<Path> replaces;  // The host's files that it is laid over, where they are inside.
  Path linked_from;            // A path in the sandbox's own root that leads to it, if not empty.
};

// What a container is made from.
struct Image {
  Path engine;  // The socket of the engine that has it.
  std::string name;
  std::string id;
  std::map<std::string, std::string> variables;
  bool is_layer = false;  // A build has had its hands on it.

  // If not empty, the command is root and can write the image, and a stopped container of this name
  // is left for the caller to commit or remove.
  std::string build_container;

  bool is_being_built() const { return !build_container.empty(); }
};

// Where every environment is inside, so that the paths in its files hold wherever it is kept.
inline constexpr std::string_view environment_folder = "/opt/egret";

// What a sandbox does with an environment. The paths are real ones, in the state folder.
struct EnvironmentUse {
  enum class Stage {
    none,
    install,  // Of a runtime. Policies share that, so the sandbox has nothing of a project's.
    build,
    run,
  };

  Stage stage = Stage::none;
  Path tree;  // Empty if all of it is in the image.
  Path home;  // Takes the place of the private HOME while it is made.

  bool is_being_made() const { return stage == Stage::install || stage == Stage::build; }
};

// How much the command and all that it starts may use together. Zero means any amount.
struct Bounds {
  std::uint64_t memory = 0;  // Bytes.
  std::uint64_t pids = 0;    // Processes and threads.
  bool kills = true;         // Whether a breach ends everything inside.

  bool any() const { return memory > 0 || pids > 0; }
};

enum class Resource { memory, pids };

// Everything that a plan depends on, besides the machine itself.
struct PlanRequest {
  Settings settings;
  Image image;  // For a container.
  EnvironmentUse environment;
  Bounds bounds;
  std::vector<std::string> command;
  std::optional<Path> workspace_flag;  // `-w`
  std::optional<Path> policy_file;  // Absolute, as the operator reached it. Keys the private HOME.
  bool policy_discovered = false;
  Path state_folder;
  Path changes_folder;  // For `workspace_mode: review`: where writes to the workspace go.

  std::vector<Path> protected_files;  // Read-only inside: the policy and what it refers to.
  std::vector<Path> secret_files;     // Hidden inside: `file:` sources and the password file.

  std::map<std::string, std::string> phantoms;  // Variables to set, by credential name.
  std::vector<std::string> secret_variables;    // Never passed through: `env:` sources.
  std::vector<ClientFile> client_files;
  std::map<Path, std::string> home_files;  // By their paths below HOME.
  std::string git_settings;                // Added to the system's.

  std::string ca_certificate;                       // PEM.
  std::map<std::string, std::string> nss_database;  // Files that make Chromium trust it, by name.

  PlaceHistory places_that_held;
  std::function<std::vector<Path>()> system_secrets;  // From seek_system_secrets(), to save time.
};

// Where the files that egret writes for a sandbox appear inside it.
inline constexpr std::string_view files_folder = "/run/egret";
inline constexpr std::string_view host_name = "egret";

struct Mount {
  enum class Kind {
    image,      // The root of a container.
    host,       // A file or folder of the host's.
    home,       // The private HOME: a folder of the host's that nothing else uses.
    device,     // One of the host's device nodes.
    memory,     // Holds `contents` at the start, and is gone at the end.
    files,      // SandboxPlan::files.
    processes,  // /proc
    kernel,     // /sys
    terminals,  // /dev/pts
  };

  Kind kind = Kind::host;
  Path target;  // Inside. Like `source`, it is absolute and passes through no symbolic link.
  Path source;  // On the host, for `host`, `home` and `device`.
  bool writable = false;
  std::string reason;
  std::map<std::string, std::string> contents;  // Files, by name. `#!` makes one a program.
  Path changes;  // If not empty, `source` stays as it is, and writes go here: see overlay.h.

  // Whether egret may make links and mount points in it. It makes none among the user's files.
  bool is_private() const {
    return kind == Kind::image || kind == Kind::home || kind == Kind::memory;
  }
};

struct Link {
  Path path;
  Path text;
};

// Something laid over a path inside, whenever that path exists. The agent can neither remove nor
// rename what is covered.
struct Cover {
  enum class Kind { pinned, read_only, replaced, empty, unreadable };  // Weakest first.

  Kind kind = Kind::pinned;
  Path path;
  bool is_pattern = false;  // `*` in `path` stands for any part of a name.
  std::string file;         // For `replaced`: which of SandboxPlan::files takes its place.
  std::string reason;
};

struct SandboxPlan {
  std::vector<std::string> command;
  Path workspace;
  Path working_folder;
  std::map<std::string, std::string> environment;
  bool nested = false;
  Bounds bounds;
  std::vector<Service> services;

  std::vector<Mount> mounts;  // A folder comes before what is in it, so the root is first.
  std::vector<Link> links;
  std::vector<Cover> covers;                 // In the same order.
  std::map<std::string, std::string> files;  // The contents of `files_folder`, by name.
  std::map<Path, std::string>
      home_files;                 // Written into the private HOME at the start. By path inside.
  std::vector<Path> git_folders;  // Inside. Their configuration is guarded.
  Path git_baselines;             // On the host. Where runs that guard the same repository meet.

  Backend backend = Backend::netns;
  Image image;
  Path container_folders;          // On the host. Where each live container has its own files.
  std::vector<Path> policy_files;  // On the host, by their real paths. Trust guards these too.

  std::vector<std::string> warnings;  // For the operator, before the run starts.

  bool in_container() const { return backend != Backend::netns; }

  // The mount that a path inside belongs to.
  const Mount& mount_holding(const Path& inside) const;

  // The places on the host that the agent can write.
  std::vector<Path> writable_paths() const;

  // Whether the agent can read this file of the host's.
  bool exposes(const Path& file) const;

  // The mounts and variables, for `run --plan`.
  std::string describe() const;
};

// Reads the file system and the environment, and changes neither.
Result<SandboxPlan> make_plan(const PlanRequest& request);

}  // namespace egret::sandbox
