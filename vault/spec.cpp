#include "vault/spec.h"

#include <algorithm>

#include "vault/hashicorp.h"

namespace egret::vault {
namespace {

// `env:AWS_ACCESS_KEY_ID` and `env:AWS` mean the same three variables.
std::map<Role, Source> aws_sources(const Source& source) {
  std::string stem = source.name;
  for (const std::string_view ending : {"_SECRET_ACCESS_KEY", "_ACCESS_KEY_ID"}) {
    if (stem.ends_with(ending)) stem.resize(stem.size() - ending.size());
  }
  return {{Role::key_id, {source.kind, stem + "_ACCESS_KEY_ID"}},
          {Role::main, {source.kind, stem + "_SECRET_ACCESS_KEY"}},
          {Role::session_token, {source.kind, stem + "_SESSION_TOKEN"}}};
}

}  // namespace

std::map<Role, Source> CredentialSpec::sources() const {
  const bool by_name = source.kind == Source::Kind::vault || source.kind == Source::Kind::env;
  if (type == Type::aws_sigv4 && by_name) return aws_sources(source);
  if (!is_minted()) return {{Role::main, source}};
  if (type != Type::oauth2) return {{Role::private_key, source}};
  if (!mint.refreshes) return {{Role::client_secret, source}};
  std::map<Role, Source> both{{Role::refresh_token, source}};
  if (mint.client_secret) both[Role::client_secret] = *mint.client_secret;
  return both;
}

bool CredentialSpec::has_same_sources(const CredentialSpec& other) const {
  const auto same = [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.text() == right.second.text();
  };
  return type == other.type && aws.profile == other.aws.profile &&
         std::ranges::equal(sources(), other.sources(), same);
}

std::vector<std::string> CredentialSpec::secret_variables() const {
  std::vector<std::string> names;
  for (const auto& [role, from] : sources()) {
    if (from.kind == Source::Kind::env) names.push_back(from.name);
    if (from.kind == Source::Kind::vault_kv)
      names.insert(names.end(), {"VAULT_TOKEN", "BAO_TOKEN"});
  }
  return names;
}

std::vector<Path> CredentialSpec::secret_files() const {
  std::vector<Path> found;
  for (const auto& [role, from] : sources()) {
    if (from.kind == Source::Kind::file) found.emplace_back(from.name);
    std::error_code absent;
    const auto exists = [&absent](const Path& file) {
      return std::filesystem::is_regular_file(file, absent);
    };
    std::ranges::copy_if(from.files, std::back_inserter(found), exists);
    if (from.kind == Source::Kind::vault_kv && exists(hashicorp_token_file())) {
      found.push_back(hashicorp_token_file());
    }
  }
  return found;
}

}  // namespace egret::vault
