#include "cli/mcp/server_name.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/secret_shapes.h"

namespace egret::cli {
namespace {

// Without its folder or scope, its version, or a script's extension.
std::string_view stem_of_word(std::string_view word) {
  word.remove_prefix(word.rfind('/') + 1);
  word = word.substr(0, word.find_first_of("@="));
  for (const std::string_view extension : {".js", ".cjs", ".mjs", ".ts", ".py", ".sh"}) {
    if (word.ends_with(extension)) return word.substr(0, word.size() - extension.size());
  }
  return word;
}

bool only_launches(std::string_view name) {
  constexpr std::array launchers{"npx", "bunx", "uvx",  "pipx", "node", "bun", "deno",
                                 "uv",  "pnpm", "yarn", "run",  "dlx",  "tsx", "python"};
  return std::ranges::count(launchers, name) > 0 || name.starts_with("python3");
}

}  // namespace

bool is_server_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  const auto is_plain = [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && name.size() <= longest && is_alnum(name.front()) &&
         !contains(name, "..") && std::ranges::all_of(name, is_plain) &&
         !config::kind_of_secret(name);
}

std::string server_name_of(std::span<const std::string> command) {
  for (const std::string& word : command) {
    // Any other option may have a value, which could be taken for the name.
    if (word == "-y" || word == "--yes" || word == "-m" || word == "-u" || word == "-q") continue;
    const std::string_view name = stem_of_word(word);
    if (word.starts_with('-') || !is_server_name(name)) break;
    if (!only_launches(name)) return std::string(name);
  }
  return "";
}

}  // namespace egret::cli
