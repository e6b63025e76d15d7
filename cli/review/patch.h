// Changes in the form that `git apply` takes. Pure.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace egret::cli {

// A file or a link on one side of a change. With no mode, there is none.
struct PatchSide {
  std::string path;
  mode_t mode = 0;
  std::string contents;
};

// git takes a file for binary if there is a zero among this many of its first bytes.
inline constexpr std::size_t binary_test_bytes = 8000;
inline bool is_binary(std::string_view contents) {
  return contents.substr(0, binary_test_bytes).find('\0') != std::string_view::npos;
}

// `prefix` and `path` as one name, in quotes where git needs them or `always`.
std::string git_quoted(std::string_view prefix, std::string_view path, bool always = false);

// Empty if git would see no difference. Two paths make it a rename, whose contents are not read.
std::string patch_between(const PatchSide& before, const PatchSide& after);

}  // namespace egret::cli
