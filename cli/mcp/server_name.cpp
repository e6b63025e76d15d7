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

// Two servers of one such name would share their rules and their pins.
bool is_too_common(std::string_view name) {
  constexpr std::array names{"index", "main", "server", "app",    "cli",    "mcp",
                             "sh",    "bash", "env",    "docker", "podman", "mcp-remote"};
  return std::ranges::count(names, name) > 0;
}

}  // namespace

bool is_server_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  const auto is_plain = [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && name.size() <= longest && is_alnum(name.front()) &&
         !contains(name, "..") && std::ranges::all_of(name, is_plain) &&
         !config::kind_of_secret(name);
}

std::span<const std::string> without_arguments(std::span<const std::string> command) {
  std::size_t size = 0;
  while (size < command.size()) {
    const std::string& word = command[size];
    // Any other option may have a value, which could be taken for the name.
    const bool is_flag =
        word == "-y" || word == "--yes" || word == "-m" || word == "-u" || word == "-q";
    if (!is_flag && size > 0 && (word.starts_with('-') || contains(word, "://"))) break;
    ++size;
    if (!is_flag && !only_launches(stem_of_word(word))) break;
  }
  return command.first(size);
}

std::string server_name_of(std::span<const std::string> command) {
  if (command.empty()) return "";
  const std::string_view name = stem_of_word(without_arguments(command).back());
  const bool tells = is_server_name(name) && !only_launches(name) && !is_too_common(name);
  return tells ? std::string(name) : "";
}

}  // namespace egret::cli
