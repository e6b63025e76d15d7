#include "cli/review/commits.h"

#include <fcntl.h>

#include <set>

#include "base/remove_tree.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/review/patch.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

namespace review = sandbox::review;

// Lists of paths, each of which ends in a zero byte.
struct PathsToStage {
  std::string removed;
  std::string written;
};

bool is_in_other_repository(const Path& workspace, const std::string& path) {
  for (Path folder = Path(path).parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (sandbox::is_present(workspace / folder / ".git")) return true;
  }
  return false;
}

Result<PathsToStage> paths_to_stage(const HostGit& git, const Path& workspace,
                                    const review::Changes& changes) {
  PathsToStage paths;
  std::string candidates;
  std::size_t elsewhere = 0;
  for (const review::Change& change : changes) {
    if (!change.after.has_contents() && !change.before.has_contents()) continue;
    if (review::is_in_git_folder(change.path) || is_in_other_repository(workspace, change.path)) {
      ++elsewhere;
      continue;
    }
    (change.after.has_contents() ? candidates : paths.removed).append("./" + change.path) += '\0';
  }
  if (elsewhere > 0)
    say("the commit leaves out {} of submodules and other repositories",
        counted(elsewhere, "file"));

  auto answer = git.ask({"check-ignore", "-z", "--stdin"}, candidates);
  if (!answer && answer.error().code == 1) answer = std::string();  // None is ignored.
  if (!answer) return answer.error();
  const auto lines = split(*answer, '\0');
  std::set ignored(lines.begin(), lines.end());
  ignored.insert("");
  for (const std::string_view path : split(candidates, '\0')) {
    if (!ignored.contains(path)) paths.written.append(path) += '\0';
  }
  return paths;
}

// `git add` would take the names for patterns, and would look into the agent's repositories.
Status stage_paths(const HostGit& git, const PathsToStage& paths) {
  EGRET_TRY(git.ask({"update-index", "--force-remove", "-z", "--stdin"}, paths.removed));
  EGRET_TRY(git.ask({"update-index", "--add", "--replace", "-z", "--stdin"}, paths.written));
  return {};
}

}  // namespace

std::string kept_branch_name(std::string_view run, std::string_view branch) {
  return fmt::format("egret/{}/{}", run, branch == "HEAD" ? "detached" : branch);
}

// A copy of the agent's files could put other contents under the id of one of the operator's
// objects. index-pack works each id out afresh.
Status keep_branches(const HostGit& git, const review::Branches& branches,
                     const review::Tree& written, std::string_view run, const Path& scratch_file) {
  std::string wanted;
  std::string updates;
  for (const auto& [name, id] : branches) {
    wanted += id + '\n';
    updates +=
        fmt::format("update refs/heads/{1}{0}{2}{0}{0}", '\0', kept_branch_name(run, name), id);
  }
  EGRET_ASSIGN(const std::string known, git.ask({"for-each-ref", "--format=^%(objectname)"}));
  EGRET_ASSIGN(const Fd revisions, file_in_memory(wanted + known + '\n'));
  EGRET_ASSIGN(const Fd pack, open_file(scratch_file, O_RDWR | O_CREAT | O_TRUNC));
  EGRET_ASSIGN(const Fd nowhere, open_file("/dev/null", O_WRONLY));
  EGRET_ASSIGN(const Path objects, review::tame_objects(written));
  EGRET_TRY(make_private_folder(objects));
  EGRET_TRY(git.with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + git_quoted("", objects.native(), true))
                .run({"pack-objects", "--quiet", "--revs", "--stdout"}, revisions, pack));
  EGRET_TRY(git.run({"index-pack", "--strict", "--stdin"}, pack, nowhere));
  EGRET_TRY(git.ask({"update-ref", "-z", "--stdin"}, updates));
  return {};
}

Status check_commit(const HostGit& git, const review::Changes& changes) {
  if (change_at(changes, ".git") != nullptr)
    return error("the agent made this .git, and git would obey its settings; use --apply");
  EGRET_ASSIGN(const Path folder, git.ask({"rev-parse", "--absolute-git-dir"}));
  for (const char* name : {"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge",
                           "rebase-apply", "index.lock"}) {
    if (!sandbox::is_present(folder / name)) continue;
    return error("git is in the middle of something, by its {}; use --apply, and finish that",
                 name);
  }
  if (!git.ask({"var", "GIT_COMMITTER_IDENT"})) return error("git cannot make a commit here");
  return {};
}

// `git commit` would put every file that has a filter through it.
Result<std::string> commit_changes(const HostGit& git, const Path& workspace,
                                   const review::Changes& changes, const std::string& message,
                                   const Path& scratch_file) {
  EGRET_TRY(remove_tree(scratch_file));
  const HostGit apart = git.with("GIT_INDEX_FILE=" + scratch_file.native()).minding_filters();
  const auto head = git.ask({"rev-parse", "--quiet", "--verify", "HEAD"});
  EGRET_TRY(apart.ask({"read-tree", head ? *head : "--empty"}));
  EGRET_ASSIGN(const std::string old_tree, apart.ask({"write-tree"}));
  EGRET_ASSIGN(const PathsToStage paths, paths_to_stage(apart, workspace, changes));
  EGRET_TRY(stage_paths(apart, paths));
  EGRET_ASSIGN(const std::string tree, apart.ask({"write-tree"}));
  EGRET_TRY(stage_paths(git, paths));
  if (tree == old_tree) return std::string();

  std::vector<std::string> making{"commit-tree", tree};
  if (head) making.insert(making.end(), {"-p", *head});
  const auto signs = git.ask({"config", "--type=bool", "commit.gpgSign"});
  if (signs && *signs == "true") making.emplace_back("-S");
  EGRET_ASSIGN(const std::string id, git.ask(making, fmt::format("{}\n", trim(message))));
  EGRET_TRY(git.ask({"update-ref", "-m", "egret review", "HEAD", id, head ? *head : ""}));
  return id;
}

}  // namespace egret::cli
