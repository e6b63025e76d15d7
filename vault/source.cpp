#include "vault/source.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "vault/name.h"

namespace egret::vault {
namespace {

constexpr auto source_labels =
    std::to_array<std::string_view>({"vault", "env:", "file:", "command:", "vault-kv:"});

Result<Source> read_env_source(const config::Node& node, std::string_view name) {
  if (const Status valid = check_name(name); !valid) {
    return node.error("env: takes the name of a variable; " + valid.error().message);
  }
  if (name.starts_with("EGRET_VAULT_")) {
    return node.error("the vault's password cannot be a credential; name another variable");
  }
  return Source{Source::Kind::env, std::string(name)};
}

// Quotes hold a word together. Nothing if a shell would have done more than that.
std::optional<std::vector<std::string>> split_command(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char& c : line) {
    if (quote == 0 && contains("|&;<>$`\\", {&c, 1})) return std::nullopt;
    if (quote == 0 && contains(" \t\r\n", {&c, 1})) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\0') return std::nullopt;
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return std::nullopt;
  return words;
}

bool is_data_file(const Path& file) {
  const std::array<std::string, 11> endings{"yaml", "yml", "json", "toml", "ini", "env",
                                            "txt",  "gpg", "age",  "enc",  "kdbx"};
  const std::string name = file.filename();
  return contains(name, ".") && has_word(endings, name.substr(name.rfind('.') + 1));
}

Result<Source> read_command_source(const config::Node& node, std::string_view line) {
  auto words = split_command(line);
  if (!words || words->front().empty()) {
    return node.error(
        "no shell reads a `command:` source, so it has only words and paired quotes; put anything "
        "more in a script");
  }
  Source source{Source::Kind::command, std::string(line), std::move(*words)};
  for (std::string& word : source.words) {
    const bool is_program = &word == source.words.data();
    const bool is_path = word.starts_with("./") || word.starts_with("../") ||
                         word.starts_with("~/") || word.starts_with('/') ||
                         (is_program && contains(word, "/"));
    if (!is_path) continue;
    const bool is_systems = is_program && word.starts_with('/');
    EGRET_ASSIGN(const Path file, node.resolve_path(word));
    word = file.native();
    if (!is_systems) source.files.push_back(file);
    if (is_program || !is_data_file(file)) source.scripts.push_back(file);
  }
  return source;
}

Result<Source> read_kv_source(const config::Node& node, std::string_view place) {
  while (place.starts_with('/')) place.remove_prefix(1);
  const auto names = split(place.substr(0, place.find('#')), '/');
  const auto is_name = [](std::string_view name) {
    return !name.empty() && name != "." && name != "..";
  };
  if (names.size() < 2 || !std::ranges::all_of(names, is_name) || place.ends_with('#')) {
    return node.error("vault-kv: takes a path and a field, like vault-kv:secret/github#token");
  }
  return Source{Source::Kind::vault_kv, std::string(place)};
}

}  // namespace

std::string Source::text() const {
  const std::string label(source_labels.at(static_cast<std::size_t>(kind)));
  return kind == Kind::vault ? label : label + name;
}

Result<Source> Source::read(const config::Node& node, const std::string& entry) {
  constexpr std::string_view choices =
      "write vault, env:NAME, file:PATH, command:PROGRAM or vault-kv:PATH#FIELD";
  if (!node.present()) return Source{Kind::vault, entry};
  if (!node.is_scalar()) {
    return node.error(
        fmt::format("a source is one text, with no space after its colon; {}", choices));
  }
  EGRET_ASSIGN(const std::string text, node.text());
  if (iequals(text, "vault")) return Source{Kind::vault, entry};

  const std::string label = to_lower(text.substr(0, text.find(':') + 1));
  const std::string_view rest = trim(std::string_view(text).substr(label.size()));
  if (label == "env:") return read_env_source(node, rest);
  if (label == "vault-kv:") return read_kv_source(node, rest);
  if (label == "command:" && !rest.empty()) return read_command_source(node, rest);
  if (label == "file:" && !rest.empty()) {
    EGRET_ASSIGN(const Path file, node.resolve_path(rest));
    return Source{Kind::file, file.native()};
  }
  return node.error(fmt::format(
      "unknown source; {}. If this is the value itself, store it with `egret vault add {}`",
      choices, entry));
}

}  // namespace egret::vault
