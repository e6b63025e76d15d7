#include "vault/type_reader.h"

#include <algorithm>
#include <array>

#include "base/duration.h"
#include "base/text.h"

namespace egret::vault {
namespace {

using config::Node;

constexpr auto type_names = std::to_array<std::string_view>(
    {"token", "aws-sigv4", "oauth2", "github-app", "gcp-service-account"});

// Google's libraries have used each of these.
constexpr auto google_token_urls = std::to_array<std::string_view>(
    {"https://oauth2.googleapis.com/token", "https://www.googleapis.com/oauth2/v4/token",
     "https://accounts.google.com/o/oauth2/token"});

template <typename... Keys>
Status expect_own_keys(const Node& credential, Keys... own) {
  return credential.expect_keys(
      {"hosts", "source", "type", "preset", "foreign", "files", "timeout", "cache", own...});
}

Result<std::string> text_or_empty(const Node& node) {
  return node.is_blank() ? std::string() : node.text();
}

Result<std::string> required_text(const Node& credential, std::string_view key) {
  EGRET_ASSIGN(std::string text, text_or_empty(credential[key]));
  if (text.empty()) return credential.error(fmt::format("this type of credential needs `{}`", key));
  return text;
}

Result<std::map<std::string, std::string>> read_text_map(const Node& node) {
  EGRET_ASSIGN(const auto entries, node.entries());
  std::map<std::string, std::string> map;
  for (const config::Entry& entry : entries) {
    EGRET_ASSIGN(map[entry.name], entry.value.text());
  }
  return map;
}

// Whether the value is `other`, and not `usual`.
Result<bool> read_choice(const Node& node, std::string_view usual, std::string_view other) {
  if (node.is_blank()) return false;
  EGRET_ASSIGN(const std::string_view word, node.one_of({usual, other}));
  return word == other;
}

Result<Url> read_url(const Node& node) {
  EGRET_ASSIGN(const std::string text, node.text());
  auto url = Url::parse(text);
  if (!url) return node.error(url.error().message);
  return url;
}

Status add_endpoint(const Url& url, MintSettings& mint) {
  const Destination& place = url.destination;
  const std::string text = fmt::format("{}:{}{}", place.host.in_url(), place.port,
                                       url.target.substr(0, url.target.find('?')));
  EGRET_ASSIGN(auto rule, policy::Rule::parse(text, policy::Effect::restrict));
  mint.endpoints.add(std::move(rule));
  return {};
}

Status read_token_url(const Node& node, MintSettings& mint) {
  EGRET_ASSIGN(mint.url, read_url(node));
  const Status added = add_endpoint(*mint.url, mint);
  return added ? added : node.error(added.error().message);
}

Status read_aws(const Node& credential, CredentialSpec& spec) {
  EGRET_TRY(expect_own_keys(credential, "services", "regions", "profile"));
  for (const auto& [key, list] :
       {std::pair{"services", &spec.aws.services}, {"regions", &spec.aws.regions}}) {
    EGRET_ASSIGN(*list, credential[key].texts());
    if (credential[key].present() && list->empty()) {
      return credential[key].error("this lists nothing; remove it to allow any");
    }
  }
  if (!credential["profile"].is_blank()) {
    if (spec.source.kind != Source::Kind::file) {
      return credential["profile"].error("`profile` goes with `source: file:~/.aws/credentials`");
    }
    EGRET_ASSIGN(spec.aws.profile, credential["profile"].text());
  }
  spec.key_queries = {"X-Amz-Credential", "AWSAccessKeyId"};
  return {};
}

Status read_oauth2_grant(const Node& credential, CredentialSpec& spec) {
  MintSettings& mint = spec.mint;
  EGRET_TRY(required_text(credential, "grant"));
  EGRET_ASSIGN(mint.refreshes,
               read_choice(credential["grant"], "client_credentials", "refresh_token"));
  EGRET_ASSIGN(mint.client_id, mint.refreshes ? text_or_empty(credential["client_id"])
                                              : required_text(credential, "client_id"));
  const Node secret = credential["client_secret"];
  if (secret.is_blank()) return {};
  if (!mint.refreshes) {
    return secret.error("with client_credentials the secret comes from `source`; remove this");
  }
  EGRET_ASSIGN(mint.client_secret, Source::read(secret, spec.name + "_CLIENT_SECRET"));
  return {};
}

Status read_oauth2(const Node& credential, CredentialSpec& spec) {
  EGRET_TRY(expect_own_keys(credential, "in", "user", "grant", "token_url", "client_id",
                            "client_secret", "client_auth", "token_body", "scopes", "parameters"));
  MintSettings& mint = spec.mint;
  EGRET_TRY(required_text(credential, "token_url"));
  EGRET_TRY(read_token_url(credential["token_url"], mint));
  EGRET_TRY(read_oauth2_grant(credential, spec));
  EGRET_ASSIGN(const bool in_body, read_choice(credential["client_auth"], "basic", "body"));
  mint.basic_auth = !in_body;
  EGRET_ASSIGN(mint.json_body, read_choice(credential["token_body"], "form", "json"));
  EGRET_ASSIGN(mint.scopes, credential["scopes"].texts());
  EGRET_ASSIGN(mint.parameters, read_text_map(credential["parameters"]));
  return {};
}

Status read_github_app(const Node& credential, CredentialSpec& spec) {
  EGRET_TRY(expect_own_keys(credential, "in", "user", "app_id", "installation_id", "api_url",
                            "repositories", "permissions"));
  MintSettings& mint = spec.mint;
  EGRET_ASSIGN(mint.client_id, required_text(credential, "app_id"));
  EGRET_ASSIGN(mint.installation_id, required_text(credential, "installation_id"));
  if (!std::ranges::all_of(mint.installation_id, is_digit)) {
    return credential["installation_id"].error(
        "this is the number that ends the installation's URL");
  }
  const Node api = credential["api_url"];
  EGRET_ASSIGN(mint.url, api.is_blank() ? Url::parse("https://api.github.com") : read_url(api));
  EGRET_ASSIGN(mint.repositories, credential["repositories"].texts());
  EGRET_ASSIGN(mint.permissions, read_text_map(credential["permissions"]));
  for (const auto& [key, empty] : {std::pair{"repositories", mint.repositories.empty()},
                                   {"permissions", mint.permissions.empty()}}) {
    if (empty && credential[key].present()) {
      return credential[key].error("this lists nothing; remove it to have all that the app has");
    }
  }
  return {};
}

Status read_service_account(const Node& credential, CredentialSpec& spec) {
  EGRET_TRY(expect_own_keys(credential, "in", "user", "scopes", "subject", "token_url"));
  MintSettings& mint = spec.mint;
  EGRET_ASSIGN(mint.scopes, credential["scopes"].texts());
  if (mint.scopes.empty()) mint.scopes = {"https://www.googleapis.com/auth/cloud-platform"};
  EGRET_ASSIGN(mint.subject, text_or_empty(credential["subject"]));
  if (!credential["token_url"].is_blank()) EGRET_TRY(read_token_url(credential["token_url"], mint));
  for (const std::string_view url : google_token_urls) {
    EGRET_TRY(add_endpoint(*Url::parse(url), mint));
  }
  return {};
}

Status read_source_times(const Node& credential, Source& source) {
  for (const auto& [key, time] :
       {std::pair{"timeout", &source.timeout}, {"cache", &source.cache}}) {
    const Node node = credential[key];
    if (node.is_blank()) continue;
    if (!source.is_remote()) {
      return node.error(fmt::format("`{}` is for a command: or vault-kv: source; remove it", key));
    }
    EGRET_ASSIGN(const std::string text, node.text());
    const auto duration = parse_duration(text);
    if (!duration) return node.error(duration.error().message);
    *time = *duration;
  }
  if (source.timeout.count() == 0) return credential["timeout"].error("allow it at least 1s");
  return {};
}

Result<Type> read_type_name(const Node& node) {
  if (!node.present()) return Type::token;
  EGRET_ASSIGN(const std::string text, node.text());
  const auto* found = std::ranges::find(type_names, to_lower(text));
  if (found != type_names.end()) return static_cast<Type>(found - type_names.begin());
  return node.error(fmt::format("unknown credential type; use {}", fmt::join(type_names, ", ")));
}

Status read_type_keys(const Node& credential, CredentialSpec& spec) {
  switch (spec.type) {
    case Type::aws_sigv4: return read_aws(credential, spec);
    case Type::oauth2: return read_oauth2(credential, spec);
    case Type::github_app: return read_github_app(credential, spec);
    case Type::gcp_service_account: return read_service_account(credential, spec);
    case Type::token: break;
  }
  return expect_own_keys(credential, "in", "user");
}

}  // namespace

Status read_type(const Node& credential, CredentialSpec& spec) {
  EGRET_ASSIGN(spec.type, read_type_name(credential["type"]));
  EGRET_ASSIGN(spec.source, Source::read(credential["source"], spec.name));
  EGRET_TRY(read_type_keys(credential, spec));
  EGRET_TRY(read_source_times(credential, spec.source));

  spec.recipe = spec.source.text();
  EGRET_ASSIGN(const auto entries, credential.entries());
  for (const config::Entry& entry : entries) {
    const std::array<std::string, 9> about_use{"source", "hosts",    "in",      "foreign", "files",
                                               "user",   "services", "regions", "preset"};
    if (!has_word(about_use, entry.name)) spec.recipe += entry.name + entry.value.outline();
  }
  return {};
}

}  // namespace egret::vault
