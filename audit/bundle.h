// An evidence bundle: a folder with a part of a log in `audit/`, a list of its files' digests, and
// a signed manifest that names the list's own.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "audit/log_file.h"
#include "audit/verifier.h"

namespace egret::audit {

inline constexpr std::string_view manifest_name = "manifest.json";
inline constexpr std::string_view digests_name = "SHA256SUMS";
inline constexpr std::string_view public_key_name = "key.pub";

// The SHA-256, in hex, of the file's first `size` bytes. They are also written to `copy`, if that
// is a descriptor.
Result<std::string> digest_of(const LogFile& file, std::uint64_t size, int copy = -1);

struct BundleCheck {
  // On the manifest, and then on each file that is not as the manifest says.
  std::vector<FileReport> reports;

  // By their paths within `audit/`.
  std::set<std::string> files;
  std::set<std::string> live;  // The chains that were still being written.

  // The manifest's key must be one of `trusted`, unless there are none.
  static Result<BundleCheck> of(const Path& bundle, std::span<const std::string> trusted);
};

}  // namespace egret::audit
