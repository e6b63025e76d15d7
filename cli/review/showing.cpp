#include "cli/review/showing.h"

#include "base/byte_size.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/review/commits.h"
#include "cli/review/listing.h"
#include "cli/review/patch.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/review/hazards.h"

namespace egret::cli {
namespace {

namespace review = sandbox::review;

constexpr std::uint64_t largest_patched = std::uint64_t{64} << 20;

// An entry of the list, with what takes a look at the files.
struct ShownChange {
  ListedChange listed;
  std::string link_text;
  bool is_binary = false;
  std::string_view runs_as;
  bool is_in_conflict = false;

  const std::string& path() const { return listed.change->path; }
  const review::FileState& after() const { return listed.change->after; }
  bool leads_outside() const {
    return after().is_link() && review::leads_outside(path(), link_text);
  }
};

Result<ShownChange> examine_change(const ListedChange& listed, const ChangesAtHand& at_hand,
                                   const review::Hazards& hazards) {
  const review::Change& change = *listed.change;
  const auto& conflicts = at_hand.comparison.conflicts;
  ShownChange shown{
      .listed = listed,
      .runs_as = hazards.what_runs(change),
      .is_in_conflict = conflicts.contains(change.path) || conflicts.contains(change.renamed_from)};
  if (change.after.is_link()) {
    EGRET_ASSIGN(shown.link_text, at_hand.written.contents(change.path, change.after));
  } else if (change.after.is_file()) {
    EGRET_ASSIGN(const Fd file, at_hand.written.open_file(change.path));
    std::string start(binary_test_bytes, '\0');
    const ssize_t size = ::read(file.get(), start.data(), start.size());
    shown.is_binary = size > 0 && is_binary({start.data(), static_cast<std::size_t>(size)});
  }
  return shown;
}

std::string_view type_word(const review::FileState& state) {
  if (state.is_folder()) return "folder";
  return state.is_link() ? "link" : state.is_file() ? "file" : "special";
}

std::string mode_text(const review::FileState& state) {
  return state.exists() ? fmt::format("{:03o}", state.plain_mode() & 0777) : "";
}

std::string change_as_json(const ShownChange& shown) {
  const review::FileState& before = shown.listed.before();
  const review::FileState& after = shown.after();
  std::string line;
  JsonWriter json(line);
  json.text("change", shown.listed.kind).text("path", shown.path());
  json.text("from", shown.listed.change->renamed_from);
  json.text("type", type_word(after.exists() ? after : before));
  json.text("mode", mode_text(after)).text("old_mode", mode_text(before));
  json.number("size", after.is_file() ? after.size : 0).boolean("binary", shown.is_binary);
  json.text("link", shown.link_text).boolean("leads_outside", shown.leads_outside());
  json.text("runs_on_host", shown.runs_as).boolean("conflict", shown.is_in_conflict).close();
  return line;
}

// A name is quoted if it has a space, so that none can pass for a note.
std::string change_as_text(const ShownChange& shown) {
  const review::FileState& before = shown.listed.before();
  const review::FileState& after = shown.after();
  const auto name = [](const std::string& path) { return printable(shell_quote(path)); };
  std::vector<std::string> notes;
  if (shown.listed.kind == "replaced") notes.push_back(fmt::format("was a {}", type_word(before)));
  if (after.is_link()) notes.push_back("a link to " + name(shown.link_text));
  if (shown.is_binary) notes.push_back("binary, " + byte_size_text(after.size));
  if (type_word(before) == type_word(after) && mode_text(before) != mode_text(after)) {
    notes.push_back(fmt::format("mode {} to {}", mode_text(before), mode_text(after)));
  } else if (after.is_file() && !before.is_file() && (after.mode & S_IXUSR) != 0) {
    notes.emplace_back("executable");
  }
  if (shown.leads_outside()) notes.emplace_back("leads outside the workspace");
  if (!shown.runs_as.empty()) notes.push_back(fmt::format("runs on the host: {}", shown.runs_as));
  if (shown.is_in_conflict) notes.emplace_back("conflict");

  const bool is_marked = shown.leads_outside() || !shown.runs_as.empty();
  const bool is_folder = (after.exists() ? after : before).is_folder();
  const review::Change* source = shown.listed.source;
  return fmt::format("{} {:<9} {}{}{}", is_marked ? '!' : ' ', shown.listed.kind,
                     source != nullptr ? name(source->path) + " -> " : "",
                     name(shown.path() + (is_folder ? "/" : "")),
                     notes.empty() ? "" : fmt::format("  ({})", fmt::join(notes, "; ")));
}

Result<PatchSide> side_at(const review::Tree& tree, const std::string& path, bool with_contents) {
  EGRET_ASSIGN(const review::FileState state, tree.look_at(path));
  if (!state.has_contents()) return PatchSide{path};
  if (!with_contents) return PatchSide{path, state.mode};
  if (state.size > largest_patched) return Error{"too large", EFBIG};
  EGRET_ASSIGN(std::string contents, tree.contents(path, state));
  return PatchSide{path, state.mode, std::move(contents)};
}

Result<std::string> patch_of(const ListedChange& listed, const ChangesAtHand& at_hand) {
  const std::string& path = listed.change->path;
  const auto& conflicts = at_hand.comparison.conflicts;
  std::string text;
  if (listed.source != nullptr) {
    EGRET_ASSIGN(const PatchSide source, side_at(at_hand.real, listed.source->path, false));
    if (source.mode != 0 && !conflicts.contains(source.path) && !conflicts.contains(path))
      return patch_between(source, {path, listed.change->after.mode});
    EGRET_ASSIGN(text, patch_of({"deleted", listed.source}, at_hand));
  }
  EGRET_ASSIGN(const PatchSide before, side_at(at_hand.real, path, true));
  EGRET_ASSIGN(const PatchSide after, listed.change->after.has_contents()
                                          ? side_at(at_hand.written, path, true)
                                          : PatchSide{path});
  return text + patch_between(before, after);
}

// In a repository, `git apply` takes paths from its top, and skips the others without a word.
void advise_on_folder(const Path& workspace) {
  Path top = workspace;
  while (!sandbox::is_present(top / ".git") && top.has_relative_path()) top = top.parent_path();
  if (top == workspace || !sandbox::is_present(top / ".git")) return;
  say("the paths start at the workspace, so use `git apply --directory={}`",
      printable(shell_quote(workspace.lexically_relative(top).native())));
}

// git needs the very bytes, and a terminal would obey some of them.
void print_patch_text(std::string_view text) {
  if (text.empty()) return;
  text.remove_suffix(1);
  if (::isatty(STDOUT_FILENO) == 0) return print_line(text);
  for (const std::string_view line : split(text, '\n')) {
    std::vector<std::string> parts;
    for (const std::string_view part : split(line, '\t')) parts.push_back(printable(part));
    print_line(fmt::to_string(fmt::join(parts, "\t")));
  }
}

}  // namespace

Status print_changes(const ChangesAtHand& at_hand, bool as_json) {
  const review::Hazards hazards(at_hand.real.top());
  for (const ListedChange& listed : list_changes(at_hand.changes, at_hand.written)) {
    EGRET_ASSIGN(const ShownChange shown, examine_change(listed, at_hand, hazards));
    print_line(as_json ? change_as_json(shown) : change_as_text(shown));
  }
  for (const auto& [name, id] : at_hand.branches) {
    const std::string kept_as = kept_branch_name(at_hand.run, name);
    std::string line;
    JsonWriter(line)
        .text("change", "commits")
        .text("branch", name)
        .text("commit", id)
        .text("kept_as", kept_as)
        .close();
    print_line(as_json ? line
                       : printable(fmt::format("  commits   {}  (to be kept as {})",
                                               shell_quote(name), shell_quote(kept_as))));
  }
  return {};
}

Result<bool> print_patch(const ChangesAtHand& at_hand) {
  const review::Hazards hazards(at_hand.real.top());
  advise_on_folder(at_hand.real.top());
  bool is_whole = true;
  for (const ListedChange& listed : list_changes(at_hand.changes, at_hand.written)) {
    const std::string& path = listed.change->path;
    if (const auto what = hazards.what_runs(*listed.change); !what.empty())
      say("{} runs on the host: {}", printable(path), what);
    if (review::is_in_git_folder(path)) {
      say("a patch cannot hold {}, which --apply would change too", printable(path));
      continue;
    }
    const auto text = patch_of(listed, at_hand);
    if (!text && text.error().code != EFBIG) return text.error();
    if (text) print_patch_text(*text);
    if (!text)
      say("{} is over {}, and is left out", printable(path), byte_size_text(largest_patched));
    is_whole = is_whole && text;
  }
  return is_whole;
}

void say_conflicts(const review::Comparison& comparison) {
  for (const auto& [path, deed] : comparison.conflicts)
    say("conflict: {} was {} on the host", printable(shell_quote(path)), deed);
}

}  // namespace egret::cli
