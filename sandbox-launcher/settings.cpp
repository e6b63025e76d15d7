#include "sandbox-launcher/settings.h"

#include <algorithm>

#include "base/text.h"
#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/wrappers.h"

namespace egret::sandbox {
namespace {

bool is_variable_name(std::string_view name, bool stars_allowed) {
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, [&](char c) {
    return is_alnum(c) || c == '_' || (stars_allowed && c == '*');
  });
}

Result<SharedPath> read_shared_path(const config::Node& item) {
  if (!item.is_map()) {
    EGRET_ASSIGN(Path path, item.path());
    return SharedPath{.from = std::move(path), .position = item.position()};
  }
  EGRET_TRY(item.expect_keys({"from", "to"}));
  if (!item["from"].present() || !item["to"].present()) {
    return item.error("this needs both keys, as in {from: /mnt/models, to: /models}");
  }
  EGRET_ASSIGN(Path from, item["from"].path());
  EGRET_ASSIGN(Path to, item["to"].path());
  return SharedPath{.from = std::move(from), .to = std::move(to), .position = item.position()};
}

Result<std::vector<SharedPath>> read_shared_paths(const config::Node& node) {
  EGRET_ASSIGN(const auto items, node.items());
  std::vector<SharedPath> paths;
  for (const auto& item : items) {
    EGRET_ASSIGN(auto path, read_shared_path(item));
    paths.push_back(std::move(path));
  }
  return paths;
}

// A relative entry is hidden both beside the policy and in the workspace, which may be elsewhere.
Result<std::vector<Path>> read_hidden(const config::Node& node) {
  EGRET_ASSIGN(const auto items, node.items());
  std::vector<Path> paths;
  for (const auto& item : items) {
    EGRET_ASSIGN(Path absolute, item.path());
    EGRET_ASSIGN(const std::string written, item.text());
    if (contains(written, "**")) {
      return item.error("hide has no `**`; write each depth, as in [.env, \"*/.env\"]");
    }
    paths.push_back(std::move(absolute));
    if (!written.starts_with('/') && !written.starts_with('~')) paths.emplace_back(written);
  }
  return paths;
}

Status read_variables(const config::Node& node, Settings& settings) {
  EGRET_TRY(read_env_map(node["env"], settings.env));
  if (settings.build && node["build"].is_map())
    EGRET_TRY(read_env_map(node["build"]["env"], settings.build->env));
  EGRET_ASSIGN(const auto items, node["env_passthrough"].items());
  for (const auto& item : items) {
    EGRET_ASSIGN(std::string pattern, item.text());
    if (!is_variable_name(pattern, true)) {
      return item.error("expected a variable's name, or a pattern such as GIT_AUTHOR_*");
    }
    settings.env_passthrough.push_back(std::move(pattern));
  }
  return {};
}

// `taken` holds the ports that are in a list already.
Result<std::vector<std::uint16_t>> read_ports(const config::Node& node,
                                              std::vector<std::uint16_t>& taken) {
  EGRET_ASSIGN(const auto items, node.items());
  std::vector<std::uint16_t> ports;
  for (const auto& item : items) {
    EGRET_ASSIGN(const std::string text, item.text());
    const std::uint16_t port = parse_number<std::uint16_t>(trim(text)).value_or(0);
    if (port == 0) {
      return item.error("write one port from 1 to 65535; it is the same inside and outside");
    }
    if (is_gateway_port(port)) {
      return item.error(fmt::format("egret itself uses port {} inside; choose another", port));
    }
    if (std::ranges::find(taken, port) != taken.end()) {
      return item.error(fmt::format("port {} is in `publish` or `host_ports` already", port));
    }
    taken.push_back(port);
    ports.push_back(port);
  }
  return ports;
}

Result<std::string> read_image_name(const config::Node& node) {
  EGRET_ASSIGN(std::string name, node.text());
  if (!is_image_name(name)) {
    return node.error("write an image's name as Docker does, such as debian:12");
  }
  return name;
}

}  // namespace

Status read_env_map(const config::Node& node,
                    std::vector<std::pair<std::string, std::string>>& env) {
  EGRET_ASSIGN(const auto entries, node.entries());
  for (const auto& entry : entries) {
    if (!is_variable_name(entry.name, false)) {
      return entry.key.error("a variable's name is letters, digits and `_`, as in DEBUG: \"1\"");
    }
    EGRET_ASSIGN(std::string value, entry.value.text());
    if (value.find('\0') != std::string::npos) {
      return entry.value.error("a variable cannot hold a zero byte");
    }
    env.emplace_back(entry.name, std::move(value));
  }
  return {};
}

std::optional<Backend> backend_named(std::string_view name) {
  const auto* found = std::ranges::find(backend_names, name);
  if (found == backend_names.end()) return std::nullopt;
  return static_cast<Backend>(found - backend_names.begin());
}

bool is_image_name(std::string_view name) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("._-/:@", {&c, 1}); };
  const auto is_part = [](std::string_view part) {
    return !part.empty() && is_alnum(part.front());
  };
  return std::ranges::all_of(name, is_plain) && std::ranges::all_of(split(name, '/'), is_part);
}

Result<Settings> Settings::read(const config::Node& node) {
  EGRET_TRY(node.expect_keys({"backend", "workspace", "workspace_mode", "read", "write", "dotfiles",
                              "hide", "env", "env_passthrough", "wrappers", "nested", "publish",
                              "host_ports", "image", "services", "runtime", "build"}));
  Settings settings;
  if (node["backend"].present()) {
    EGRET_ASSIGN(const auto name, node["backend"].one_of({"netns", "docker", "gvisor"}));
    settings.backend = backend_named(name);
  }
  if (node["image"].present()) {
    EGRET_ASSIGN(settings.image, read_image_name(node["image"]));
  }
  if (node["workspace"].present()) {
    EGRET_ASSIGN(settings.workspace, node["workspace"].path());
  }
  if (node["workspace_mode"].present()) {
    EGRET_ASSIGN(const auto mode, node["workspace_mode"].one_of({"direct", "review", "read-only"}));
    if (mode == "review") settings.workspace_mode = WorkspaceMode::review;
    if (mode == "read-only") settings.workspace_mode = WorkspaceMode::read_only;
  }
  if (node["nested"].present()) {
    EGRET_ASSIGN(settings.nested, node["nested"].boolean());
  }
  EGRET_ASSIGN(settings.readable, read_shared_paths(node["read"]));
  EGRET_ASSIGN(settings.writable, read_shared_paths(node["write"]));
  EGRET_ASSIGN(settings.dotfiles, read_shared_paths(node["dotfiles"]));
  EGRET_ASSIGN(settings.wrappers, read_wrappers(node["wrappers"]));
  EGRET_ASSIGN(settings.services, read_services(node["services"]));
  EGRET_ASSIGN(settings.hidden, read_hidden(node["hide"]));
  EGRET_ASSIGN(settings.runtime, read_runtime(node["runtime"]));
  EGRET_ASSIGN(settings.build, read_build(node["build"]));
  EGRET_TRY(read_variables(node, settings));
  std::vector<std::uint16_t> taken;
  EGRET_ASSIGN(settings.published_ports, read_ports(node["publish"], taken));
  EGRET_ASSIGN(settings.host_ports, read_ports(node["host_ports"], taken));
  return settings;
}

}  // namespace egret::sandbox
