// The input is the manner of cutting, and the start of a git push.
#include <set>

#include "policy/deep/git.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

// What a lax server would update: any line, in or out of a certificate, that looks like a command.
std::set<std::string> refs_a_model_finds(std::string_view bytes) {
  std::set<std::string> refs;
  std::string certificate;
  bool is_signed = false;
  const auto note = [&refs](std::string_view line) {
    const auto words = split(line, ' ');
    const auto is_id = [](std::string_view word) {
      return word.size() >= 40 &&
             word.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    };
    if (words.size() >= 3 && is_id(words[0]) && is_id(words[1]))
      refs.emplace(line.substr(words[0].size() + words[1].size() + 2));
  };
  while (const auto length = parse_number<std::size_t>(take(bytes, 4), 16).value_or(0)) {
    std::string_view line = take(bytes, length - 4);
    if (is_signed && line != "push-cert-end\n") {
      certificate += line;
      continue;
    }
    if (line.ends_with('\n')) line.remove_suffix(1);
    line = line.substr(0, line.find('\0'));
    is_signed = line == "push-cert";
    note(line);
  }
  std::string_view commands = certificate;
  // The signatures that git knows. Any other is more commands to it.
  std::size_t end = 0;
  for (const char* kind : {"PGP SIGNATURE", "PGP MESSAGE", "SIGNED MESSAGE", "SSH SIGNATURE"})
    end = std::max(end, commands.rfind(fmt::format("\n-----BEGIN {}-----", kind)) + 1);
  if (end > 0) commands = commands.substr(0, end);
  take(commands, commands.find("\n\n"));
  for (const std::string_view line : split(commands, '\n')) note(line);
  return refs;
}

std::string outcome_of_push(std::string_view start) {
  const auto commands = policy::PushCommands::parse(start);
  if (!commands) return "refused";
  std::string text;
  for (const policy::Act& act : commands->acts) text += act.text() + "\n";
  return text;
}

}  // namespace

bool push(std::string_view bytes) {
  const std::size_t manner = take_number(bytes);
  policy::PushCommandsEnd is_enough;
  std::string start;
  for (const std::string_view piece : cut(bytes, manner)) {
    if (is_enough(start += piece)) break;
  }
  require_same(outcome_of_push(bytes), outcome_of_push(start), "what is held decides as the whole");

  const auto commands = policy::PushCommands::parse(bytes);
  if (!commands) return false;
  for (const std::string& ref : refs_a_model_finds(bytes))
    require(std::ranges::count(commands->acts, ref, &policy::Act::name) > 0, "each ref is seen",
            ref);
  return true;
}

}  // namespace egret::fuzz
