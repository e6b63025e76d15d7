// How an agent gets its phantoms: in variables, in files, and from git's credential helper.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "vault/credential.h"

namespace egret::vault {

// Names every spec's variables, and reads its `files` and `user`. `entries` are the specs' own.
Status read_delivery(std::span<const config::Entry> entries, std::span<CredentialSpec> specs);

struct Delivery {
  // What git is to say at URLs that start with `url`: `user`, and the variable's value.
  struct GitLogin {
    std::string url;
    std::string user;
    std::string variable;
  };

  std::map<std::string, std::string> variables;
  std::map<Path, std::string> files;  // By their paths below HOME.
  std::vector<GitLogin> git_logins;   // The most specific first.
};

Delivery delivery_of(std::span<const Credential> credentials);

// Where Google's libraries look for credentials, below HOME.
inline constexpr std::string_view google_credentials_file =
    ".config/gcloud/application_default_credentials.json";

}  // namespace egret::vault
