#include "sandbox-launcher/review/branches.h"

#include <algorithm>

#include "base/remove_tree.h"
#include "base/text.h"

namespace egret::sandbox::review {
namespace {

constexpr std::string_view heads_folder = "refs/heads/";
constexpr std::uint64_t max_refs_bytes = std::uint64_t{256} << 20;

bool is_commit_id(std::string_view text) {
  const auto is_hex = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); };
  return (text.size() == 40 || text.size() == 64) && std::ranges::all_of(text, is_hex);
}

// Empty unless it is a plain file.
Result<std::string> git_file(const Tree& tree, std::string_view name) {
  const std::string path = path_in(".git", name);
  EGRET_ASSIGN(const FileState state, tree.look_at(path));
  if (!state.is_file() || state.size > max_refs_bytes) return std::string();
  EGRET_ASSIGN(const std::string text, tree.contents(path, state));
  return std::string(trim(text));
}

Result<Branches> packed_branches(const Tree& tree) {
  EGRET_ASSIGN(const std::string text, git_file(tree, "packed-refs"));
  Branches branches;
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[1].starts_with(heads_folder))
      branches.emplace(words[1].substr(heads_folder.size()), words[0]);
  }
  return branches;
}

Status add_loose_branches(const Tree& tree, Branches& branches) {
  const std::string top = ".git/refs/heads";
  const auto add = [&](const std::string& path, const FileState& state) -> Result<bool> {
    if (!state.is_file() || path.ends_with(".lock")) return state.is_folder();
    const std::string name = path.substr(top.size() + 1);
    EGRET_ASSIGN(branches[name], git_file(tree, fmt::format("{}{}", heads_folder, name)));
    return false;
  };
  EGRET_TRY(tree.walk(top, add));
  EGRET_ASSIGN(branches["HEAD"], git_file(tree, "HEAD"));
  return {};
}

}  // namespace

Result<Branches> find_moved_branches(const Tree& written, const Tree& real) {
  EGRET_ASSIGN(const FileState theirs, written.look_at(".git"));
  EGRET_ASSIGN(const FileState ours, real.look_at(".git"));
  if (!theirs.is_folder() || !ours.is_folder()) return Branches{};
  EGRET_ASSIGN(Branches moved, packed_branches(written));
  EGRET_ASSIGN(Branches known, packed_branches(real));
  const auto is_no_news = [&known](const auto& branch) {
    const auto found = known.find(branch.first);
    return !is_commit_id(branch.second) || (found != known.end() && found->second == branch.second);
  };
  std::erase_if(moved, is_no_news);  // Before the loose ones, which make a packed one stale.
  EGRET_TRY(add_loose_branches(written, moved));
  EGRET_TRY(add_loose_branches(real, known));
  std::erase_if(moved, is_no_news);
  return moved;
}

Result<Path> tame_objects(const Tree& written) {
  const std::string top = ".git/objects";
  const auto tame = [&](const std::string& path, const FileState& state) -> Result<bool> {
    const bool is_plain = state.is_folder() || (state.is_file() && path != top);
    if (!is_plain || path == top + "/info") EGRET_TRY(remove_tree(written.top() / path));
    return state.is_folder() && path != top + "/info";
  };
  EGRET_ASSIGN(const FileState state, written.look_at(top));
  if (state.exists()) EGRET_TRY(tame(top, state));
  EGRET_TRY(written.walk(top, tame));
  return written.top() / top;
}

}  // namespace egret::sandbox::review
