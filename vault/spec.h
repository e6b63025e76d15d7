// The policy's `credentials` section. Nothing here is a secret.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"
#include "policy/rule_set.h"
#include "vault/role.h"
#include "vault/source.h"
#include "vault/web.h"

namespace egret::vault {

enum class Type { token, aws_sigv4, oauth2, github_app, gcp_service_account };

// `path:/bot{}/`: the phantom stands between these two, at the start of the path.
struct PathPlace {
  std::string before;
  std::string after;
};

struct AwsSettings {
  std::vector<std::string> services;  // Patterns. None means any.
  std::vector<std::string> regions;
  std::string profile = "default";  // In a credentials file.
};

// How short-lived tokens are had.
struct MintSettings {
  std::optional<Url> url;  // The token endpoint, or GitHub's API.
  std::vector<std::string> scopes;

  // oauth2
  bool refreshes = false;  // By a refresh token, and not by client credentials.
  std::string client_id;   // For github-app, the app's id.
  std::optional<Source> client_secret;
  bool basic_auth = true;
  bool json_body = false;
  std::map<std::string, std::string> parameters;

  // github-app
  std::string installation_id;
  std::vector<std::string> repositories;
  std::map<std::string, std::string> permissions;

  std::string subject;  // gcp-service-account

  // Where an agent's own requests for a token go.
  policy::RuleSet endpoints{policy::Effect::restrict};
};

struct CredentialSpec {
  std::string name;
  std::string preset;  // The service that it is for, if the policy says.
  policy::RuleSet hosts{policy::Effect::grant};
  Type type = Type::token;
  Source source;
  AwsSettings aws;
  MintSettings mint;
  std::string recipe;  // Differs between two specs if the values that they give may.

  // Where the phantom is swapped.
  std::vector<std::string> headers;  // Lower case.
  std::vector<std::string> queries;
  std::vector<std::string> forms;
  std::vector<PathPlace> paths;

  bool allows_foreign = false;
  std::vector<std::string> key_queries;  // Where else its service takes a key.

  // How the agent gets the phantoms.
  std::map<std::string, Role> variables;
  std::map<Path, std::string> files;  // Templates, by their paths below HOME.
  std::string user;                   // Beside the phantom in `Basic`. Empty for the usual one.

  // Whether the agent's phantom stands for tokens that egret has issued to itself.
  bool is_minted() const { return type != Type::token && type != Type::aws_sigv4; }

  // Where each of its stored secrets is, if they are kept apart. With only `main`, one source has
  // them all.
  std::map<Role, Source> sources() const;

  bool has_same_sources(const CredentialSpec& other) const;

  // What a sandbox must keep from the agent.
  std::vector<std::string> secret_variables() const;
  std::vector<Path> secret_files() const;
};

// No error quotes text that may be a secret.
Result<std::vector<CredentialSpec>> read_credentials(const config::Node& node);

// `Authorization`, `X-Api-Key` and the other headers that carry credentials, in any letter case.
bool is_auth_header(std::string_view name);

}  // namespace egret::vault
