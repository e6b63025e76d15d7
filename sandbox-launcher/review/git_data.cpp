#include "sandbox-launcher/review/git_data.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace egret::sandbox::review {
namespace {

constexpr std::array<std::string_view, 10> git_notes{
    "index", "ORIG_HEAD", "FETCH_HEAD",   "COMMIT_EDITMSG",   "AUTO_MERGE",
    "packs", "gc.log",    "commit-graph", "multi-pack-index", "description"};

bool is_object_name(std::string_view name) {
  const auto is_hex = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); };
  return name.starts_with("pack-") || std::ranges::all_of(name, is_hex);
}

}  // namespace

// A branch can have any name, so `refs` is looked for first.
GitPart git_part_of(std::string_view path) {
  if (!contains(path, ".git")) return GitPart::none;
  const auto names = split(path, '/');
  const auto git = std::ranges::find(names, ".git");
  if (git == names.end()) return GitPart::none;
  if (git + 1 == names.end()) return GitPart::meaning;
  const auto is_under = [&](std::string_view folder) {
    return std::find(git, names.end() - 1, folder) != names.end() - 1;
  };
  const std::string_view name = names.back();
  if (git[1] == "logs") return GitPart::note;
  if (is_under("refs")) return GitPart::meaning;
  if (is_under("objects") && is_object_name(name)) return GitPart::object;
  const bool is_note = std::ranges::count(git_notes, name) > 0 || name.ends_with(".sample");
  return is_note ? GitPart::note : GitPart::meaning;
}

}  // namespace egret::sandbox::review
