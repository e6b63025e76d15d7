#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/file.h"
#include "config/node.h"

namespace egret::vault {

// Where a credential's value comes from.
struct Source {
  enum class Kind { vault, env, file, command, vault_kv };
  Kind kind = Kind::vault;

  // The vault entry, the variable, the file's absolute path, the command line, or `PATH[#FIELD]`.
  std::string name;

  std::vector<std::string> words;  // Of a command.
  std::vector<Path> files;         // Those of its words that were written as paths.

  // Those of them that may be code, which loads more from its folder.
  std::vector<Path> scripts;

  // For a command and for vault-kv.
  std::chrono::seconds timeout{30};
  std::chrono::seconds cache{300};

  // Whether reading it runs a program or asks a server.
  bool is_remote() const { return kind == Kind::command || kind == Kind::vault_kv; }

  std::string text() const;  // As in a policy.

  // Nothing means the vault's `entry`. No error quotes text that may be a secret.
  static Result<Source> read(const config::Node& node, const std::string& entry);
};

}  // namespace egret::vault
