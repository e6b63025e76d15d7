// The form of a policy's detached signature, which docs/sharing.md describes. It names no path, so
// it still holds once the folder has moved. Making and checking signatures is the caller's job.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace egret::policy {

struct SignatureFile {
  static constexpr std::size_t max_signatures = 32;

  struct Covered {
    std::string role;    // `policy`, `include` or `ca_file`.
    std::string sha256;  // In lower-case hex, as keys and signatures are.

    bool operator==(const Covered&) const = default;
  };

  std::vector<Covered> files;                     // In the order in which they are read.
  std::map<std::string, std::string> signatures;  // By public key.

  // What each key signs. Its first line sets it apart from all else that a key may have signed.
  std::string message() const;

  std::string text() const;

  // Errors call the file `name`, and quote nothing of it.
  static Result<SignatureFile> parse(std::string_view bytes, std::string_view name);

  bool operator==(const SignatureFile&) const = default;
};

}  // namespace egret::policy
