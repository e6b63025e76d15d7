#include "cli/review/patch.h"

#include <sys/stat.h>
#include <zlib.h>

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "config/line_diff.h"

namespace egret::cli {
namespace {

std::string_view git_mode(mode_t mode) {
  if (S_ISLNK(mode)) return "120000";
  return (mode & S_IXUSR) != 0 ? "100755" : "100644";
}

std::string blob_id(const PatchSide& side) {
  constexpr std::size_t id_bytes = 20;
  std::string id(id_bytes, '\0');
  const std::string blob = fmt::format("blob {}{}{}", side.contents.size(), '\0', side.contents);
  if (side.mode != 0 && EVP_Digest(blob.data(), blob.size(), as_unsigned(id.data()), nullptr,
                                   EVP_sha1(), nullptr) != 1)
    throw std::runtime_error("SHA-1 failed");
  return to_hex(id);
}

// Deflated, in base 85, with each line's length as its first letter.
std::string binary_hunk(std::string_view contents) {
  constexpr std::size_t line_bytes = 52;
  constexpr std::string_view digits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  uLongf size = ::compressBound(contents.size());
  std::string packed(size + 3, '\0');
  if (::compress(as_unsigned(packed.data()), &size, as_unsigned(contents.data()),
                 contents.size()) != Z_OK)
    throw std::bad_alloc();

  std::string text = fmt::format("literal {}\n", contents.size());
  for (std::size_t line = 0; line < size; line += line_bytes) {
    const std::size_t length = std::min(line_bytes, size - line);
    text += digits[9 + length];
    for (std::size_t at = line; at < line + length; at += 4) {
      std::uint32_t word = 0;
      for (const char c : packed.substr(at, 4)) word = word << 8 | static_cast<unsigned char>(c);
      std::array<char, 5> group{};
      for (auto digit = group.rbegin(); digit != group.rend(); ++digit, word /= 85)
        *digit = digits[word % 85];
      text.append(group.data(), group.size());
    }
    text += '\n';
  }
  return text + '\n';
}

std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

std::string text_hunks(std::string_view before, std::string_view after) {
  using Mark = config::DiffLine::Change;
  constexpr std::size_t context = 3;
  const auto lines = config::diff_lines(lines_with_ends(before), lines_with_ends(after));
  std::vector<bool> is_shown(lines.size() + context);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].change == Mark::none) continue;
    for (std::size_t near = i - std::min(i, context); near <= i + context; ++near)
      is_shown[near] = true;
  }

  std::string text;
  const auto range = [](std::size_t start, std::size_t end) {
    return fmt::format("{},{}", end > start ? start + 1 : start, end - start);
  };
  for (std::size_t i = 0, old_end = 0, new_end = 0; i < lines.size(); ++i, ++old_end, ++new_end) {
    const std::size_t old_start = old_end;
    const std::size_t new_start = new_end;
    std::string body;
    for (; i < lines.size() && is_shown[i]; ++i) {
      const Mark mark = lines[i].change;
      old_end += mark != Mark::added ? 1 : 0;
      new_end += mark != Mark::removed ? 1 : 0;
      (body += mark == Mark::none ? ' ' : mark == Mark::added ? '+' : '-') += lines[i].text;
      if (!body.ends_with('\n')) body += "\n\\ No newline at end of file\n";
    }
    if (body.empty()) continue;
    text += fmt::format("@@ -{} +{} @@\n{}", range(old_start, old_end), range(new_start, new_end),
                        body);
  }
  return text;
}

std::string patch_body(const PatchSide& before, const PatchSide& after) {
  if (before.contents == after.contents) return "";
  if (is_binary(before.contents) || is_binary(after.contents))
    return "GIT binary patch\n" + binary_hunk(after.contents) + binary_hunk(before.contents);
  const auto label = [](const char* prefix, const PatchSide& side) {
    if (side.mode == 0) return std::string("/dev/null");
    return git_quoted(prefix, side.path) + (contains(side.path, " ") ? "\t" : "");
  };
  return fmt::format("--- {}\n+++ {}\n{}", label("a/", before), label("b/", after),
                     text_hunks(before.contents, after.contents));
}

}  // namespace

std::string git_quoted(std::string_view prefix, std::string_view path, bool always) {
  std::string text(prefix);
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') text += '\\';
    text += is_control(c) || byte >= 0x80 ? fmt::format("\\{:03o}", byte) : std::string(1, c);
  }
  return !always && text.size() == prefix.size() + path.size() ? text : '"' + text + '"';
}

std::string patch_between(const PatchSide& before, const PatchSide& after) {
  const bool has_both = before.mode != 0 && after.mode != 0;
  if (has_both && S_ISLNK(before.mode) != S_ISLNK(after.mode))
    return patch_between(before, {before.path}) + patch_between({after.path}, after);

  std::string text;
  if (before.mode == 0 && after.mode != 0)
    text += fmt::format("new file mode {}\n", git_mode(after.mode));
  if (before.mode != 0 && after.mode == 0)
    text += fmt::format("deleted file mode {}\n", git_mode(before.mode));
  const bool has_new_mode = has_both && git_mode(before.mode) != git_mode(after.mode);
  if (has_new_mode)
    text += fmt::format("old mode {}\nnew mode {}\n", git_mode(before.mode), git_mode(after.mode));
  if (before.path != after.path) {
    text += fmt::format("similarity index 100%\nrename from {}\nrename to {}\n",
                        git_quoted("", before.path), git_quoted("", after.path));
  } else if (before.contents != after.contents || (!has_both && !text.empty())) {
    text += fmt::format("index {}..{}{}{}\n{}", blob_id(before), blob_id(after),
                        has_both && !has_new_mode ? " " : "",
                        has_both && !has_new_mode ? git_mode(after.mode) : "",
                        patch_body(before, after));
  }
  if (text.empty()) return text;
  return fmt::format("diff --git {} {}\n{}", git_quoted("a/", before.path),
                     git_quoted("b/", after.path), text);
}

}  // namespace egret::cli
