#include "cli/review/commit.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <set>

#include "base/handle.h"
#include "base/text.h"
#include "cli/policy_file.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/review/git_data.h"
#include "vault/command.h"

namespace egret::cli {
namespace {

constexpr std::size_t max_git_output = std::size_t{1} << 30;

Result<Fd> file_in_memory(std::string_view contents) {
  Fd file(::memfd_create("git", MFD_CLOEXEC));
  if (!file) return system_error("cannot run git");
  EGRET_TRY(write_all(file.get(), contents, "git's input"));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> list(words.size() + 1);
  std::ranges::transform(words, list.begin(), [](std::string& word) { return word.data(); });
  return list;
}

}  // namespace

Result<Committer> Committer::prepare(const Path& workspace, const sandbox::review::Changes& changes,
                                     Path scratch_index) {
  if (change_at(changes, ".git") != nullptr)
    return error("the agent made this .git, and git would obey its settings; use --apply");
  // The workspace is in the history since the run, so nothing is taken from it.
  const vault::AgentReach reach{agent_may_have_written, agent_could_write_in};
  Committer committer;
  committer.workspace_ = workspace;
  committer.scratch_index_ = std::move(scratch_index);
  committer.environment_ = vault::environment_out_of_reach(reach);
  const auto program = vault::program_out_of_reach("git", reach);
  if (!program) return error("--commit needs git, but {}", program.error().message);
  committer.program_ = *program;

  const auto top = committer.git({"rev-parse", "--show-toplevel"});
  if (!top) return error("{} is not in a git work tree; use --apply", sandbox::shown(workspace));
  if (!committer.git({"var", "GIT_COMMITTER_IDENT"}))
    return error("git cannot make a commit here; nothing was changed");
  return committer;
}

// Hooks are often kept among the files, as husky does, and so may be the agent's by now.
Result<std::string> Committer::git(std::vector<std::string> arguments, Index index,
                                   std::string_view input) const {
  const std::string what = "git " + arguments.front();
  arguments.insert(arguments.begin(),
                   {"git", "-C", workspace_, "-c", "core.hooksPath=/dev/null", "-c",
                    "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"});
  std::vector<std::string> environment = environment_;
  if (index == Index::scratch) {
    std::erase_if(environment,
                  [](const auto& entry) { return entry.starts_with("GIT_INDEX_FILE="); });
    environment.push_back("GIT_INDEX_FILE=" + scratch_index_.native());
  }
  EGRET_ASSIGN(const Fd given, file_in_memory(input));
  EGRET_ASSIGN(const Fd printed, file_in_memory(""));

  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, ::posix_spawn_file_actions_destroy> owned(&actions);
  int failure = ::posix_spawn_file_actions_adddup2(&actions, given.get(), STDIN_FILENO);
  if (failure == 0)
    failure = ::posix_spawn_file_actions_adddup2(&actions, printed.get(), STDOUT_FILENO);
  pid_t child = 0;
  if (failure == 0) {
    failure = ::posix_spawn(&child, program_.c_str(), &actions, nullptr,
                            pointers_to(arguments).data(), pointers_to(environment).data());
  }
  if (failure != 0) return errno_error(failure, "cannot run git");
  int status = 0;
  if (::waitpid(child, &status, 0) != child) return system_error("cannot wait for git");
  if (status != 0) return Error{fmt::format("`{}` failed", what), WEXITSTATUS(status)};
  ::lseek(printed.get(), 0, SEEK_SET);
  EGRET_ASSIGN(const Secret output, read_secret(printed.get(), "git's output", max_git_output));
  return std::string(output.reveal());
}

bool Committer::is_in_other_repository(const std::string& path) const {
  for (Path folder = Path(path).parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (sandbox::is_present(workspace_ / folder / ".git")) return true;
  }
  return false;
}

// `git add` would take the names for patterns, and would look into the agent's repositories.
Status Committer::stage(Index index, std::string_view removed, std::string_view written) const {
  EGRET_TRY(git({"update-index", "--force-remove", "-z", "--stdin"}, index, removed));
  EGRET_TRY(git({"update-index", "--add", "--replace", "-z", "--stdin"}, index, written));
  return {};
}

Result<std::string> Committer::commit(const sandbox::review::Changes& changes,
                                      const std::string& message) const {
  std::string removed;
  std::string candidates;
  for (const sandbox::review::Change& change : changes) {
    if (sandbox::review::git_part_of(change.path) != sandbox::review::GitPart::none ||
        is_in_other_repository(change.path))
      continue;
    if (!change.after.has_contents() && !change.before.has_contents()) continue;
    (change.after.has_contents() ? candidates : removed).append("./").append(change.path) += '\0';
  }

  const bool is_unborn = !git({"rev-parse", "--quiet", "--verify", "HEAD"});
  EGRET_TRY(git({"read-tree", is_unborn ? "--empty" : "HEAD"}, Index::scratch));
  EGRET_ASSIGN(const std::string old_tree, git({"write-tree"}, Index::scratch));
  auto answer = git({"check-ignore", "-z", "--stdin"}, Index::scratch, candidates);
  if (!answer && answer.error().code == 1) answer = std::string();  // None is ignored.
  if (!answer) return answer.error();
  const auto lines = split(*answer, '\0');
  const std::set ignored(lines.begin(), lines.end());
  std::string written;
  for (const std::string_view path : split(candidates, '\0')) {
    if (!ignored.contains(path)) written.append(path) += '\0';
  }

  EGRET_TRY(stage(Index::scratch, removed, written));
  EGRET_ASSIGN(const std::string new_tree, git({"write-tree"}, Index::scratch));
  if (new_tree != old_tree)
    EGRET_TRY(git({"commit", "--quiet", "--file=-"}, Index::scratch, message));
  EGRET_TRY(stage(Index::real, removed, written));
  if (new_tree == old_tree) return std::string();
  EGRET_ASSIGN(const std::string id, git({"rev-parse", "--short", "HEAD"}));
  return std::string(trim(id));
}

}  // namespace egret::cli
