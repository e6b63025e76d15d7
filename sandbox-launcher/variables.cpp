#include "sandbox-launcher/variables.h"

#include <pwd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace egret::sandbox {
namespace {

constexpr std::string_view default_search_path = "/usr/local/bin:/usr/bin:/bin";
// Docker's, for an image that sets none.
constexpr std::string_view image_search_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

constexpr std::array basic_variables{"USER", "LOGNAME",  "TERM", "COLORTERM", "NO_COLOR",
                                     "LANG", "LANGUAGE", "LC_*", "TZ"};

// Carried only if the path that they name is inside.
constexpr std::array path_variables{"SHELL",      "JAVA_HOME", "GOROOT",      "RUSTUP_HOME",
                                    "PYENV_ROOT", "NVM_DIR",   "VIRTUAL_ENV", "CONDA_PREFIX"};

constexpr std::array ca_variables{"SSL_CERT_FILE",       "NODE_EXTRA_CA_CERTS",
                                  "REQUESTS_CA_BUNDLE",  "CURL_CA_BUNDLE",
                                  "GIT_SSL_CAINFO",      "PIP_CERT",
                                  "CARGO_HTTP_CAINFO",   "AWS_CA_BUNDLE",
                                  "DENO_CERT",           "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
                                  "CODEX_CA_CERTIFICATE"};

// Anywhere in a name, and as a whole word of it: GIT_AUTHOR_NAME has no word AUTH.
constexpr std::array secret_name_parts{"TOKEN",      "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE",
                                       "CREDENTIAL", "APIKEY", "PRIVATE",  "COOKIE", "WEBHOOK"};
constexpr std::array secret_name_words{"KEY",   "KEYS",    "PASS",   "PWD",
                                       "AUTH",  "PAT",     "DSN",    "JWT",
                                       "CREDS", "SESSION", "BEARER", "AUTHORIZATION"};

// As in postgres://app:hunter2@db/main.
bool has_url_password(std::string_view value) {
  const auto scheme_end = value.find("://");
  if (scheme_end == std::string_view::npos) return false;
  const auto rest = value.substr(scheme_end + 3);
  const auto authority = rest.substr(0, rest.find('/'));
  return contains(authority, "@") && authority.find(':') < authority.rfind('@');
}

// The operator's variables, less those that nothing may carry in.
Variables operator_variables(const PlanRequest& request) {
  Variables all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals == std::string_view::npos || text.starts_with("EGRET_")) continue;
    std::string name(text.substr(0, equals));
    if (request.phantoms.contains(name) || std::ranges::count(request.secret_variables, name) > 0) {
      continue;
    }
    all.emplace(std::move(name), text.substr(equals + 1));
  }
  return all;
}

bool leads_inside(const Layout& layout, std::string_view path) {
  if (!path.starts_with('/')) return false;
  const Resolved target = resolve(path);
  return layout.shows(target.path);
}

std::string search_path_inside(const Layout& layout, const Variables& outside) {
  std::vector<std::string_view> kept;
  if (const auto path = outside.find("PATH"); path != outside.end() && !path->second.empty()) {
    kept = split(path->second, ':');
  }
  std::erase_if(kept,
                [&](auto entry) { return entry.starts_with('/') && !leads_inside(layout, entry); });
  return kept.empty() ? std::string(default_search_path) : fmt::to_string(fmt::join(kept, ":"));
}

Variables basics(const Layout& layout, const Variables& outside) {
  const SandboxPlan& plan = layout.plan();
  Variables result = plan.image.variables;
  result.emplace("PATH", plan.in_container() ? std::string(image_search_path)
                                             : search_path_inside(layout, outside));
  result.emplace("SHELL", "/bin/sh");
  for (const auto& entry : outside) {
    const auto names = [&](const char* pattern) { return glob_matches(pattern, entry.first); };
    // LC_ variables pass through ssh, so people put all sorts of things in them.
    const bool basic =
        std::ranges::any_of(basic_variables, names) && !looks_secret(entry.first, entry.second);
    if (basic ||
        (std::ranges::any_of(path_variables, names) && leads_inside(layout, entry.second))) {
      result[entry.first] = entry.second;
    }
  }
  if (!result.contains("USER")) {
    if (const passwd* account = ::getpwuid(::geteuid())) result["USER"] = account->pw_name;
  }
  return result;
}

}  // namespace

Variables gateway_variables(std::string_view proxy_url, const Path& bundle) {
  Variables result{{"NODE_USE_ENV_PROXY", "1"}};
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}) {
    result[name] = proxy_url;
  }
  for (const char* name : {"NO_PROXY", "no_proxy"}) result[name] = "localhost,127.0.0.1,::1";
  for (const char* name : ca_variables) result[name] = bundle;
  return result;
}

bool looks_secret(std::string_view name, std::string_view value) {
  const std::string upper = to_upper(name);
  const auto words = split(upper, '_');
  const auto is_part = [&](const char* part) { return contains(upper, part); };
  const auto is_word = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  return std::ranges::any_of(secret_name_parts, is_part) ||
         std::ranges::any_of(secret_name_words, is_word) || upper.ends_with("KEY") ||
         has_url_password(value);
}

Variables make_environment(const PlanRequest& request, const Layout& layout, const Variables& own) {
  const Variables outside = operator_variables(request);
  Variables result = basics(layout, outside);
  for (const auto& pattern : request.settings.env_passthrough) {
    for (const auto& [name, value] : outside) {
      if (pattern == name || (glob_matches(pattern, name) && !looks_secret(name, value))) {
        result[name] = value;
      }
    }
  }
  for (const auto& [name, value] : own) result[name] = value;
  for (const auto& [name, value] : request.settings.env) result[name] = value;
  for (const auto& [name, value] : request.phantoms) result[name] = value;
  return result;
}

}  // namespace egret::sandbox
