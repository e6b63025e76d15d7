#include "sandbox-launcher/services.h"

#include <algorithm>

#include "base/duration.h"
#include "base/text.h"
#include "config/embedded.h"
#include "sandbox-launcher/plan.h"
#include "sandbox-launcher/settings.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_services = 16;
constexpr std::size_t max_service_name_bytes = 32;
constexpr std::uint32_t default_service_timeout = 60;
constexpr std::chrono::hours longest_service_timeout{1};
constexpr std::string_view port_placeholder = "{port}";

// A line is for the shell, and a list is the program's own words.
Status read_service_command(const config::Node& node, std::vector<std::string>& command) {
  if (node.is_blank()) return {};
  EGRET_ASSIGN(command, node.texts());
  const auto has_zero = [](const std::string& word) { return word.find('\0') != word.npos; };
  if (command.empty() || trim(command.front()).empty() || std::ranges::any_of(command, has_zero))
    return node.error("write a line for the shell, or a list such as [redis-server, --save, '']");
  if (node.is_scalar()) command.insert(command.begin(), {"/bin/sh", "-c"});
  return {};
}

Status read_service_variables(const config::Node& node, std::map<std::string, std::string>& all) {
  std::vector<std::pair<std::string, std::string>> given;
  EGRET_TRY(read_env_map(node, given));
  for (auto& [name, value] : given) all[name] = std::move(value);
  return {};
}

Status read_service_port(const config::Node& node, Service& service) {
  if (node.is_blank()) return {};
  EGRET_ASSIGN(const std::string text, node.text());
  service.port = parse_number<std::uint16_t>(trim(text)).value_or(0);
  if (service.port == 0) return node.error("write one port from 1 to 65535");
  if (!is_gateway_port(service.port)) return {};
  return node.error(fmt::format("egret itself uses port {} inside; choose another", service.port));
}

Status read_service_timeout(const config::Node& node, Service& service) {
  if (node.is_blank()) return {};
  EGRET_ASSIGN(const std::string text, node.text());
  const auto length = parse_duration(trim(text));
  if (!length || length->count() < 1 || *length > longest_service_timeout)
    return node.error("write a time from 1s to 1h, such as 90s");
  service.timeout_seconds = static_cast<std::uint32_t>(length->count());
  return {};
}

// What it says replaces what the service has. Variables add up.
Status read_service_keys(const config::Node& node, Service& service) {
  EGRET_TRY(node.expect_keys({"preset", "run", "ready", "port", "timeout", "env", "exports"}));
  EGRET_TRY(read_service_command(node["run"], service.command));
  EGRET_TRY(read_service_command(node["ready"], service.ready));
  EGRET_TRY(read_service_port(node["port"], service));
  EGRET_TRY(read_service_timeout(node["timeout"], service));
  EGRET_TRY(read_service_variables(node["env"], service.env));
  return read_service_variables(node["exports"], service.exports);
}

Status read_service_preset(const config::Node& name, Service& service) {
  EGRET_ASSIGN(const std::string text, name.text());
  const auto file = config::find_embedded("services", trim(text), "service preset");
  if (!file) return name.error(file.error().message);
  if (service.name.empty()) service.name = file->name();
  EGRET_ASSIGN(const config::Node preset, file->parse());
  return read_service_keys(preset, service);
}

Status fill_in_port(const config::Node& place, Service& service) {
  for (auto* variables : {&service.env, &service.exports}) {
    for (auto& [name, value] : *variables) {
      for (std::size_t at = 0; (at = value.find(port_placeholder)) != std::string::npos;) {
        if (service.port == 0)
          return place.error(fmt::format("{} has {}, so set `port`", name, port_placeholder));
        value.replace(at, port_placeholder.size(), std::to_string(service.port));
      }
    }
  }
  return {};
}

// An item of a list has no name, and is its own key.
Result<Service> read_service(const config::Entry& entry) {
  const auto& [name, key, value] = entry;
  Service service{.name = name, .timeout_seconds = default_service_timeout};
  if (!value.is_map()) {
    EGRET_TRY(read_service_preset(value.is_blank() ? key : value, service));
  } else {
    if (!value["preset"].is_blank()) {
      EGRET_TRY(read_service_preset(value["preset"], service));
    } else if (value["run"].is_blank() && config::find_embedded("services", name, "")) {
      EGRET_TRY(read_service_preset(key, service));
    }
    EGRET_TRY(read_service_keys(value, service));
  }
  if (service.command.empty()) return key.error("a service needs `run`, or a `preset`");
  EGRET_TRY(fill_in_port(key, service));
  return service;
}

Result<std::vector<config::Entry>> service_entries(const config::Node& node) {
  if (node.is_map()) {
    EGRET_ASSIGN(auto entries, node.entries());
    const auto fits = [](char c) { return is_alnum(c) || c == '_' || c == '-'; };
    for (const auto& [name, key, value] : entries) {
      if (name.empty() || name.size() > max_service_name_bytes ||
          !std::ranges::all_of(name, fits)) {
        return key.error(fmt::format("a service's name is up to {} letters, digits, `-` and `_`",
                                     max_service_name_bytes));
      }
    }
    return entries;
  }
  std::vector<config::Entry> entries;
  EGRET_ASSIGN(const auto items, node.items());
  for (const config::Node& item : items) {
    if (!item.is_scalar())
      return item.error("a list holds only presets' names; write a map, as in {web: {run: ...}}");
    entries.push_back({"", item, item});
  }
  return entries;
}

}  // namespace

Result<std::vector<Service>> read_services(const config::Node& node) {
  std::vector<Service> services;
  if (node.is_blank()) return services;
  EGRET_ASSIGN(const auto entries, service_entries(node));
  if (entries.size() > max_services)
    return node.error(fmt::format("a run can have {} services at most", max_services));
  for (const config::Entry& entry : entries) {
    EGRET_ASSIGN(Service service, read_service(entry));
    for (const Service& other : services) {
      if (other.name == service.name) return entry.key.error("this service is listed twice");
      if (service.port != 0 && other.port == service.port) {
        return entry.key.error(
            fmt::format("{} has port {} already; set another `port`", other.name, other.port));
      }
    }
    services.push_back(std::move(service));
  }
  return services;
}

}  // namespace egret::sandbox
