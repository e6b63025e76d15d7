#include "cli/client_setup.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/keyring.h"
#include "sandbox-launcher/git/config.h"
#include "sandbox-launcher/trust_stores.h"
#include "tls-mitm/java_store.h"

namespace egret::cli {
namespace {

constexpr std::string_view client_bundle_name = "ca-bundle.pem";
constexpr mode_t readable_by_all = 0644;
constexpr mode_t usable_by_all = 0755;

// A container's own NO_PROXY names its sibling services, which egret cannot know of.
constexpr std::string_view with_env_script = R"(#!/bin/sh
# Runs a command with the variables in `env`. Hosts that are in NO_PROXY already stay there.
set -eu
: "${1:?usage: with-env COMMAND [ARGUMENT...]}"
egret_direct=${NO_PROXY:-${no_proxy:-}}
. "${0%/*}/env"
export NO_PROXY="$NO_PROXY${egret_direct:+,$egret_direct}"
export no_proxy="$NO_PROXY"
exec "$@"
)";

// Docker takes the rest of the line as it is. Compose expands `$`, and drops quotes, comments and
// outer spaces. So there is no way to escape these that suits both.
bool fits_env_file(std::string_view value) {
  return value.find_first_of("$'\"#\\`") == std::string_view::npos && trim(value) == value &&
         printable(value) == value;
}

// A gateway may reload often, and most reloads change none of these files.
Status refresh_file(const Path& path, std::string_view bytes, mode_t mode) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) == 0 && info.st_mode == (S_IFREG | mode)) {
    const auto old = read_file(path, bytes.size());
    if (old && *old == bytes) return {};
  }
  return replace_file(path, bytes, mode);
}

// A name may hold anything, `/` and `..` included.
std::string client_folder_name(std::string_view agent) {
  const std::string name = percent_encode(agent);
  return name.starts_with('.') ? "%2E" + name.substr(1) : name;
}

// One that exists keeps the mode that the operator gave it.
Status make_client_folder(const Path& path) {
  const std::string name = printable(path.native());
  if (::mkdir(path.c_str(), usable_by_all) == 0) {
    // The umask may have taken some of the mode away.
    if (::chmod(path.c_str(), usable_by_all) != 0) return system_error("cannot share {}", name);
    return {};
  }
  if (errno != EEXIST) return system_error("cannot make the folder {}", name);
  struct stat info {};
  if (::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) return {};
  return error("{} is a file or a link; remove it, and egret makes a folder there", name);
}

Status export_home_files(const Path& folder, const std::map<Path, std::string>& files) {
  for (const auto& [path, text] : files) {
    Path place = folder;
    for (const Path& name : "home" / path) {
      if (place != folder) EGRET_TRY(make_client_folder(place));
      place /= name;
    }
    EGRET_TRY(refresh_file(place, text, readable_by_all));
  }
  return {};
}

Status export_variables(const Path& folder, const sandbox::Variables& variables) {
  for (const auto& [name, format] : {std::pair{"env", VariableFormat::shell},
                                     {"env.list", VariableFormat::env_file},
                                     {"env.json", VariableFormat::json}}) {
    EGRET_ASSIGN(const std::string text, format_variables(variables, format));
    EGRET_TRY(refresh_file(folder / name, text, readable_by_all));
  }
  return refresh_file(folder / "with-env", with_env_script, usable_by_all);
}

}  // namespace

// The system's helper is asked first, so it lets the agent's own have their turn before it answers.
// The variable is read only then, so a sub-agent that has a token there sends that.
std::string git_helpers_for(const vault::Delivery& phantoms) {
  constexpr std::string_view helper =
      R"(!f() {{ [ "$1$EGRET_ASKED" != get ] || )"
      R"(EGRET_ASKED=1 GIT_TERMINAL_PROMPT=0 git credential fill 2>/dev/null || )"
      R"(printf 'username=%s\npassword=%s\n' {} "${}"; }}; f)";
  sandbox::GitConfig config;
  for (const vault::Delivery::GitLogin& login : phantoms.git_logins) {
    config.push_back({"credential", login.url, "helper",
                      fmt::format(helper, shell_quote(login.user), login.variable)});
  }
  return sandbox::format_git_config(config);
}

Destination proxy_at(const Endpoint& listener) {
  // A listener on `::` takes IPv6 for certain, and IPv4 only on some systems.
  IpAddress address = listener.address;
  if (address == IpAddress::v4(0)) address = *IpAddress::parse("127.0.0.1");
  if (address == IpAddress()) address = *IpAddress::parse("::1");
  return {Scheme::http, Host(address), listener.port};
}

Result<sandbox::Variables> client_variables(const ClientSetup& client, const Path& state_folder,
                                            const Path& bundle) {
  EGRET_ASSIGN(const Keyring keys, Keyring::open(state_folder, client.key_file));
  EGRET_ASSIGN(const std::string password, keys.proxy_password(client.agent));
  // Always with the port: curl's default for a proxy is 1080, and others' is 80.
  const std::string url = fmt::format("http://{}:{}@{}:{}", percent_encode(client.agent), password,
                                      client.proxy.host.in_url(), client.proxy.port);
  sandbox::Variables variables = sandbox::gateway_variables(url, bundle);
  for (const auto& [name, phantom] : client.phantoms.variables) variables[name] = phantom;
  return variables;
}

Result<std::string> format_variables(const sandbox::Variables& variables, VariableFormat format) {
  std::string text;
  if (format == VariableFormat::json) {
    JsonWriter object(text);
    for (const auto& [name, value] : variables) object.text(name, value);
    object.close();
    return text + '\n';
  }
  for (const auto& [name, value] : variables) {
    if (format == VariableFormat::shell) {
      text += fmt::format("export {}={}\n", name, shell_quote(value));
    } else if (fits_env_file(value)) {
      text += fmt::format("{}={}\n", name, value);
    } else {
      return error(
          "an env file cannot hold {}={}, since Docker and Compose would read it differently; use "
          "a value without quotes, `$`, `#` or `\\`, or another format",
          name, printable(value));
    }
  }
  return text;
}

Result<Path> save_bundle(const Path& state_folder, std::string_view ca_certificate) {
  EGRET_ASSIGN(const std::string bundle, sandbox::root_bundle(ca_certificate));
  const Path path = state_folder / client_bundle_name;
  EGRET_TRY(refresh_file(path, bundle, readable_by_all));
  return path;
}

Status export_client_files(const Path& folder, std::span<const ClientSetup> clients,
                           const Path& state_folder, std::string_view ca_certificate) {
  EGRET_ASSIGN(const std::string bundle, sandbox::root_bundle(ca_certificate));
  const std::string java_store = tls::make_java_store(bundle);
  const Path bundle_inside = Path(sandbox::files_folder) / client_bundle_name;
  EGRET_TRY(make_private_folder(folder));
  for (const ClientSetup& client : clients) {
    const Path own = folder / client_folder_name(client.agent);
    EGRET_TRY(make_client_folder(own));
    // The variables come last, so that they never name a file that is not there yet.
    EGRET_TRY(refresh_file(own / "ca.pem", ca_certificate, readable_by_all));
    EGRET_TRY(refresh_file(own / client_bundle_name, bundle, readable_by_all));
    EGRET_TRY(refresh_file(own / "cacerts", java_store, readable_by_all));
    EGRET_TRY(
        refresh_file(own / "gitconfig",
                     "[include]\n\tpath = /etc/gitconfig\n" + git_helpers_for(client.phantoms),
                     readable_by_all));
    EGRET_TRY(export_home_files(own, client.phantoms.files));
    EGRET_ASSIGN(auto variables, client_variables(client, state_folder, bundle_inside));
    variables["GIT_CONFIG_SYSTEM"] = Path(sandbox::files_folder) / "gitconfig";
    EGRET_TRY(export_variables(own, variables));
  }
  return {};
}

}  // namespace egret::cli
