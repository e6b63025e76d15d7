#include "cli/trust/review.h"

#include <fcntl.h>
#include <termios.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "config/line_diff.h"
#include "config/secret_shapes.h"
#include "config/text_encoding.h"

namespace egret::cli::trust {
namespace {

using config::DiffLine;

constexpr std::size_t context_lines = 3;

bool is_changed(const DiffLine& line) { return line.change != DiffLine::Change::none; }

// Whether a rule is under `allow` or `deny` matters more than anything near it.
bool starts_section(const DiffLine& line) {
  return !line.text.empty() && is_alnum(line.text.front());
}

std::vector<bool> lines_worth_showing(const std::vector<DiffLine>& diff) {
  std::vector<bool> wanted(diff.size());
  std::size_t section = 0;
  for (std::size_t i = 0; i < diff.size(); ++i) {
    if (starts_section(diff[i])) section = i;
    if (!is_changed(diff[i])) continue;
    wanted[section] = true;
    const std::size_t end = std::min(i + context_lines + 1, diff.size());
    for (std::size_t near = i - std::min(i, context_lines); near < end; ++near) wanted[near] = true;
  }
  return wanted;
}

std::vector<std::string> describe_text_changes(std::string_view before, std::string_view now) {
  if (before == now) return {};
  const std::string old_text = config::to_utf8(before);
  const std::string new_text = config::to_utf8(now);
  const auto diff = config::diff_lines(config::lines_of(old_text), config::lines_of(new_text));
  const auto wanted = lines_worth_showing(diff);

  std::vector<std::string> lines;
  bool hid_something = false;
  for (std::size_t i = 0; i < diff.size(); ++i) {
    if (!wanted[i]) continue;
    if (!lines.empty() && !wanted[i - 1]) lines.emplace_back("  ...");
    const auto& [change, number, text] = diff[i];
    const char sign = !is_changed(diff[i]) ? ' ' : change == DiffLine::Change::added ? '+' : '-';
    const std::string safe = config::without_plain_secrets(text);
    hid_something = hid_something || (change == DiffLine::Change::added && safe != text);
    lines.push_back(fmt::format("{:5} {} {}", number, sign, printable(safe)));
  }
  // Anything can be made to look like a secret.
  if (hid_something) lines.emplace_back("Open the file to read what is [hidden] in the new lines.");
  if (lines.empty()) return {"Only the encoding or the line endings changed."};
  // The count stays in sight when padding has pushed a change off the screen.
  const auto count = [&](DiffLine::Change change) {
    return static_cast<std::size_t>(std::ranges::count(diff, change, &DiffLine::change));
  };
  lines.push_back(fmt::format("{} added, {} removed.",
                              counted(count(DiffLine::Change::added), "line"),
                              count(DiffLine::Change::removed)));
  return lines;
}

// Standard input may be a pipe that is meant for the agent.
Fd open_keyboard() {
  if (::isatty(STDIN_FILENO) != 0) return Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  return Fd(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
}

}  // namespace

std::vector<std::string> describe_changes(const Snapshot& before, const Snapshot& now) {
  auto lines = describe_text_changes(before.bytes, now.bytes);
  for (const FileDigest& file : std::span(now.files).subspan(1)) {
    const auto earlier = std::ranges::find(before.files, file.path, &FileDigest::path);
    if (earlier != before.files.end() && *earlier == file) continue;
    const std::string name = printable(file.path.native());
    const char* change = earlier == before.files.end() ? "is new" : "has changed";
    const auto text = now.included.find(file.path);
    if (text == now.included.end()) {
      lines.push_back(
          fmt::format("It refers to {}, which {} (SHA-256 {}).", name, change, file.sha256));
      continue;
    }
    lines.push_back(fmt::format("It includes {}, which {}:", name, change));
    const auto old_text = before.included.find(file.path);
    std::ranges::move(describe_text_changes(
                          old_text != before.included.end() ? old_text->second : "", text->second),
                      std::back_inserter(lines));
  }
  for (const auto& entry : before.included) {
    if (!now.included.contains(entry.first))
      lines.push_back(fmt::format("It no longer includes {}.", printable(entry.first.native())));
  }
  return lines;
}

void show_lines(const std::vector<std::string>& lines) {
  for (const auto& line : lines) fmt::print(stderr, "{}\n", line);
}

bool can_confirm() { return ::isatty(STDERR_FILENO) != 0 && open_keyboard(); }

bool confirm(std::string_view question) {
  const Fd keyboard = open_keyboard();
  ::tcflush(keyboard.get(), TCIFLUSH);
  fmt::print(stderr, "{} [y/N] ", question);
  // One byte at a time: what follows the answer belongs to the command that runs next.
  std::string answer;
  for (char c = 0; ::read(keyboard.get(), &c, 1) == 1; answer += c) {
    if (c == '\n' || c == '\r') return iequals(trim(answer), "y") || iequals(trim(answer), "yes");
  }
  std::fputc('\n', stderr);
  return false;
}

}  // namespace egret::cli::trust
