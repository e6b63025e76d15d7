#include "sandbox-launcher/commands/arguments.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace egret::sandbox::commands {
namespace {

constexpr auto git_options_with_value =
    std::to_array<std::string_view>({"-C", "-c", "--git-dir", "--work-tree", "--namespace",
                                     "--config-env", "--super-prefix", "--attr-source"});
constexpr auto push_options_with_value = std::to_array<std::string_view>(
    {"--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules"});

std::optional<std::string> after_prefix(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  return std::string(trim(text.substr(prefix.size())));
}

// Nothing, if it cannot be told.
std::optional<std::string> checked_out_branch(const Path& folder, const Path& git_folder,
                                              Surroundings& around) {
  const auto branch_in = [](const std::string& head) {
    // That name says that the real one is in a reftable.
    const auto name = after_prefix(head, "ref: refs/heads/");
    return name == ".invalid" ? std::nullopt : name;
  };
  if (!git_folder.empty()) return branch_in(around.start_of(folder / git_folder / "HEAD"));
  constexpr std::size_t longest_path = 4096;
  if (folder.native().size() > longest_path) return std::nullopt;
  for (Path top = around.real_folder(folder);; top = top.parent_path()) {
    const auto elsewhere = after_prefix(around.start_of(top / ".git"), "gitdir:");
    const std::string head = around.start_of(top / elsewhere.value_or(".git") / "HEAD");
    if (!head.empty() || !top.has_relative_path()) return branch_in(head);
  }
}

std::vector<std::string> without_push_values(std::span<const std::string> words) {
  std::vector<std::string> kept;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = kept.emplace_back(words[i]);
    const auto is_it = [&word](std::string_view name) { return abbreviates(word, name); };
    if (word.starts_with('-') && !word.starts_with("--")) {
      const std::size_t at = word.find('o');  // What follows it is its value, and no letters.
      if (at == word.size() - 1) ++i;
      if (at != std::string::npos) kept.back().resize(at + 1);
    } else if (i + 1 < words.size() && std::ranges::any_of(push_options_with_value, is_it)) {
      kept.back() += "=" + words[++i];
    }
  }
  return kept;
}

void add_branch(Arguments::Operand& operand, const std::optional<std::string>& branch) {
  operand.is_any_branch = !branch || branch->empty() || contains(*branch, "*");
  if (!branch) return;
  operand.spellings.push_back(*branch);
  operand.spellings.push_back("refs/heads/" + *branch);
}

void add_what_push_implies(Arguments& push, const Path& git_folder, Surroundings& around) {
  const auto current = checked_out_branch(push.folder, git_folder, around);
  constexpr std::size_t first_refspec = 2;  // After `push` and the remote.
  for (std::size_t i = first_refspec; i < push.operands.size(); ++i) {
    std::string refspec = push.operands[i].spellings.front();
    if (refspec.starts_with('+')) {
      push.options.push_back({"--force"});
      refspec.erase(0, 1);
    }
    if (refspec.starts_with(':') && refspec.size() > 1) push.options.push_back({"--delete"});
    std::string target = refspec.substr(refspec.rfind(':') + 1);
    for (const char* prefix : {"refs/", "heads/"})
      target = after_prefix(target, prefix).value_or(target);
    add_branch(push.operands[i], target == "HEAD" || target == "@" ? current : target);
  }
  if (push.has("--force-with-lease") || push.has("--mirror")) push.options.push_back({"--force"});
  if (push.has("--all") || push.has("--branches") || push.has("--mirror")) {
    add_branch(push.operands.emplace_back(), std::nullopt);
  } else if (push.operands.size() <= first_refspec && !push.has("--tags")) {
    add_branch(push.operands.emplace_back(), current);
  }
}

}  // namespace

Arguments Arguments::sort(std::span<const std::string> words, Path folder) {
  Arguments sorted{.folder = std::move(folder)};
  bool takes_options = true;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!takes_options || word.size() < 2 || !word.starts_with('-')) {
      sorted.operands.push_back({.spellings = {word}});
    } else if (word == "--") {
      takes_options = false;
    } else if (const auto equals = word.find('='); equals != std::string::npos) {
      sorted.options.push_back({word.substr(0, equals), word.substr(equals + 1)});
    } else {
      sorted.options.push_back({word, i + 1 < words.size() ? words[i + 1] : ""});
    }
  }
  return sorted;
}

Arguments Arguments::of_git(std::span<const std::string> words, Path folder, Surroundings& around) {
  Path git_folder;
  std::vector<Option> global;
  while (!words.empty() && words.front().starts_with('-')) {
    const bool has_value = words.size() > 1 && std::ranges::count(git_options_with_value, words[0]);
    const std::size_t length = has_value ? 2 : 1;
    for (Option& option : sort(words.first(length), {}).options) {
      if (option.word == "-C") folder /= option.value;
      if (option.word == "--git-dir") git_folder = option.value;
      global.push_back(std::move(option));
    }
    words = words.subspan(length);
  }
  const bool is_push = !words.empty() && words.front() == "push";
  Arguments sorted = is_push ? sort(without_push_values(words), folder) : sort(words, folder);
  if (is_push) add_what_push_implies(sorted, git_folder, around);
  sorted.options.insert(sorted.options.end(), global.begin(), global.end());
  return sorted;
}

Arguments Arguments::of_find(std::span<const std::string> words, Path folder) {
  std::vector<std::string> kept;  // Without `--` and `-D WHAT`, which can lead the starting points.
  for (; !words.empty(); words = words.subspan(1)) {
    const std::string& word = words.front();
    if (word == "-D" && words.size() > 1) {
      words = words.subspan(1);
    } else if (word == "-H" || word == "-L" || word == "-P" || word.starts_with("-O")) {
      kept.push_back(word);
    } else if (word != "--") {
      break;
    }
  }
  const auto count =
      std::ranges::find_if(words,
                           [](const std::string& word) {
                             return word.starts_with('-') || word == "(" || word == "!";
                           }) -
      words.begin();
  kept.insert(kept.end(), words.begin(), words.end());
  Arguments sorted = sort(kept, std::move(folder));
  for (Operand& operand : std::span(sorted.operands).subspan(static_cast<std::size_t>(count)))
    operand.may_be_place = false;
  if (count == 0) sorted.operands.insert(sorted.operands.begin(), {.spellings = {"."}});
  return sorted;
}

bool Arguments::has(std::string_view option) const {
  return std::ranges::any_of(options, [option](const Option& given) {
    if (option.starts_with("--"))
      return abbreviates(given.word, option) || glob_matches(option, given.word);
    return !given.word.starts_with("--") && contains(given.word.substr(1), option.substr(1));
  });
}

}  // namespace egret::sandbox::commands
