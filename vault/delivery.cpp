#include "vault/delivery.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "vault/name.h"
#include "vault/phantom.h"

namespace egret::vault {
namespace {

using Lookup = std::function<std::optional<std::string>(const std::string&)>;

// Replaces each `${NAME}` that `lookup` knows. Returns the others' names through `unknown`.
std::string fill_template(std::string_view text, const Lookup& lookup,
                          std::vector<std::string>& unknown) {
  std::string filled;
  for (std::size_t at = 0; (at = text.find("${")) != std::string_view::npos;) {
    const std::size_t end = text.find('}', at);
    if (end == std::string_view::npos) break;
    const std::string name(text.substr(at + 2, end - at - 2));
    const auto value = lookup(name);
    if (!value) unknown.push_back(name);
    filled.append(text.substr(0, at)).append(value.value_or(""));
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

void name_aws_variables(const std::string& stem, CredentialSpec& spec) {
  spec.variables.insert({{stem + "_ACCESS_KEY_ID", Role::key_id},
                         {stem + "_SECRET_ACCESS_KEY", Role::main},
                         {stem + "_SESSION_TOKEN", Role::session_token}});
}

void name_variables(CredentialSpec& spec) {
  if (spec.type == Type::aws_sigv4) return name_aws_variables(spec.name, spec);
  spec.variables[spec.name] = Role::main;
  if (spec.type == Type::gcp_service_account || spec.mint.refreshes) {
    spec.variables[spec.name + "_REFRESH_TOKEN"] = Role::refresh_token;
  }
  if (spec.type != Type::oauth2) return;
  spec.variables[spec.name + "_ID_TOKEN"] = Role::id_token;
  if (spec.sources().contains(Role::client_secret)) {
    spec.variables[spec.name + "_CLIENT_SECRET"] = Role::client_secret;
  }
}

// The names and the file that a vendor's tools look for go to the first credential of its type.
void add_usual_places(std::span<CredentialSpec> specs) {
  const auto aws = std::ranges::find(specs, Type::aws_sigv4, &CredentialSpec::type);
  if (aws != specs.end() && std::ranges::count(specs, "AWS", &CredentialSpec::name) == 0) {
    name_aws_variables("AWS", *aws);
  }
  const auto google = std::ranges::find(specs, Type::gcp_service_account, &CredentialSpec::type);
  const auto has_file = [](const CredentialSpec& spec) {
    return spec.files.contains(google_credentials_file);
  };
  if (google == specs.end() || std::ranges::any_of(specs, has_file)) return;
  google->files[google_credentials_file] =
      R"({"type": "authorized_user", "client_id": "egret", "client_secret": "egret", )"
      R"("refresh_token": "${)" +
      google->name + "_REFRESH_TOKEN}\"}";
}

Status read_template(const config::Entry& file, CredentialSpec& spec) {
  const Path path =
      Path(file.name.substr(std::min<std::size_t>(2, file.name.size()))).lexically_normal();
  if (!file.name.starts_with("~/") || !path.has_filename() || path.is_absolute() || path == "." ||
      *path.begin() == ".." || std::ranges::any_of(file.name, is_control)) {
    return file.key.error("a template is for a file in the agent's HOME, such as ~/.netrc");
  }
  EGRET_ASSIGN(const std::string text, file.value.text());
  std::vector<std::string> unknown;
  const auto lookup = [&spec](const std::string& name) {
    return spec.variables.contains(name) ? std::optional<std::string>("") : std::nullopt;
  };
  if (fill_template(text, lookup, unknown) == text || !unknown.empty()) {
    std::vector<std::string> names;
    for (const auto& variable : spec.variables) names.push_back("${" + variable.first + "}");
    return file.value.error(fmt::format(
        "a template takes its phantom from {}, and from nothing else", fmt::join(names, " or ")));
  }
  spec.files[path] = text;
  return {};
}

Status read_own_delivery(const config::Node& credential, CredentialSpec& spec) {
  name_variables(spec);
  EGRET_ASSIGN(const auto files, credential["files"].entries());
  for (const config::Entry& file : files) EGRET_TRY(read_template(file, spec));

  const config::Node user = credential["user"];
  if (user.is_blank()) return {};
  EGRET_ASSIGN(spec.user, user.text());
  if (contains(spec.user, ":") || std::ranges::any_of(spec.user, is_control)) {
    return user.error("a user's name is one line, with no colon");
  }
  return {};
}

// Git goes by the start of a repository's URL, and knows `*` in a host but not `**`.
std::string git_url_of(const policy::Rule& rule) {
  std::string_view place = rule.text();
  if (const auto space = place.find(' '); space < place.find('/')) place.remove_prefix(space + 1);
  const auto names = split(place, '/');
  std::string url = "https://" + std::string(names.front());
  if (const auto many = url.find("**"); many != std::string::npos) url.erase(many, 1);
  for (const std::string_view name : std::span(names).subspan(1)) {
    if (name.empty() || contains(name, "*") || name == "info" || name.starts_with("git-")) break;
    url.append("/").append(name);
  }
  return url;
}

void add_git_logins(const CredentialSpec& spec, std::vector<Delivery::GitLogin>& logins) {
  if (!has_word(spec.headers, "authorization")) return;
  std::set<std::string> urls;
  for (const policy::Rule& rule : spec.hosts.rules()) urls.insert(git_url_of(rule));
  for (const std::string& url : urls) {
    const char* usual = contains(url, "://bitbucket.org") ? "x-token-auth" : "x-access-token";
    logins.push_back({url, spec.user.empty() ? usual : spec.user, spec.name});
  }
}

}  // namespace

Status read_delivery(std::span<const config::Entry> entries, std::span<CredentialSpec> specs) {
  for (std::size_t i = 0; i < specs.size(); ++i) {
    EGRET_TRY(read_own_delivery(entries[i].value, specs[i]));
  }
  add_usual_places(specs);
  std::set<std::string> taken;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    for (const auto& variable : specs[i].variables) {
      if (taken.insert(variable.first).second) continue;
      return entries[i].key.error(
          fmt::format("two credentials would set the variable {}; rename one", variable.first));
    }
  }
  return {};
}

Delivery delivery_of(std::span<const Credential> credentials) {
  Delivery delivery;
  for (const Credential& credential : credentials) {
    for (const auto& [name, role] : credential.spec.variables) {
      const std::string phantom(credential.phantom_of(role));
      if (phantom.empty()) continue;
      delivery.variables[name] = role == Role::id_token ? phantom_jwt(phantom, "{}") : phantom;
    }
    const auto lookup = [&delivery](const std::string& name) {
      return delivery.variables.contains(name) ? delivery.variables.at(name) : "";
    };
    for (const auto& [path, text] : credential.spec.files) {
      std::vector<std::string> unknown;
      std::string& file = delivery.files[path];
      file += fill_template(text, lookup, unknown);
      if (!file.ends_with('\n')) file += '\n';
    }
    add_git_logins(credential.spec, delivery.git_logins);
  }
  std::ranges::stable_sort(delivery.git_logins, std::greater(),
                           [](const Delivery::GitLogin& login) { return login.url.size(); });
  return delivery;
}

}  // namespace egret::vault
