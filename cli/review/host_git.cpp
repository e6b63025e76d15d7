#include "cli/review/host_git.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/c_list.h"
#include "base/handle.h"
#include "base/text.h"
#include "cli/policy_file.h"
#include "sandbox-launcher/host_path.h"
#include "vault/command.h"

namespace egret::cli {
namespace {

constexpr std::size_t max_git_output = std::size_t{1} << 30;

}  // namespace

Result<Fd> file_in_memory(std::string_view contents) {
  Fd file(::memfd_create("git", MFD_CLOEXEC));
  if (!file) return system_error("cannot run git");
  EGRET_TRY(write_all(file.get(), contents, "git's input"));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

// The workspace counts as within reach since the run, so PATH leads nowhere into it. Hooks are
// often kept among its files, as husky does.
Result<HostGit> HostGit::find(const Path& workspace) {
  const vault::AgentReach reach{agent_may_have_written, agent_could_write_in};
  const auto program = vault::program_out_of_reach("git", reach);
  if (!program) return error("this takes git, but {}", program.error().message);
  HostGit git;
  git.program_ = *program;
  git.environment_ = vault::environment_out_of_reach(reach);
  git.first_arguments_ = {"git", "-C", workspace};
  for (const char* setting :
       {"core.hooksPath=/dev/null", "core.fsmonitor=false", "safe.bareRepository=explicit"})
    git.first_arguments_.insert(git.first_arguments_.end(), {"-c", setting});
  if (!git.ask({"rev-parse", "--show-toplevel"}))
    return error("{} is not in a git work tree", sandbox::shown(workspace));
  EGRET_TRY(git.turn_filters_off());
  return git;
}

// A filter starts in the workspace, where `python -m` or a script's name would find the agent's
// code.
Status HostGit::turn_filters_off() {
  EGRET_ASSIGN(const std::string names, ask({"config", "--name-only", "--list", "-z"}));
  for (const std::string_view name : split(names, '\0')) {
    const std::string_view filter = name.substr(0, name.rfind('.'));
    if (!filter.starts_with("filter.") || filter == "filter.lfs") continue;
    if (contains(filter, "=")) return error("git's {} cannot be turned off", printable(filter));
    filters_.emplace_back(filter);
    for (const char* setting : {"clean=", "smudge=", "process=", "required=false"})
      first_arguments_.insert(first_arguments_.end(),
                              {"-c", fmt::format("{}.{}", filter, setting)});
  }
  return {};
}

HostGit HostGit::minding_filters() const {
  HostGit git = *this;
  for (const std::string& filter : filters_)
    git.first_arguments_.insert(git.first_arguments_.end(), {"-c", filter + ".required=true"});
  return git;
}

HostGit HostGit::with(const std::string& variable) const {
  HostGit git = *this;
  const std::string name = variable.substr(0, variable.find('=') + 1);
  std::erase_if(git.environment_, [&name](const auto& entry) { return entry.starts_with(name); });
  git.environment_.push_back(variable);
  return git;
}

Result<std::string> HostGit::ask(std::vector<std::string> arguments, std::string_view input) const {
  EGRET_ASSIGN(const Fd given, file_in_memory(input));
  EGRET_ASSIGN(const Fd printed, file_in_memory(""));
  EGRET_TRY(run(std::move(arguments), given, printed));
  EGRET_ASSIGN(const Secret output, read_secret(printed.get(), "git's output", max_git_output));
  return std::string(
      output.reveal().substr(0, output.size() - (output.reveal().ends_with('\n') ? 1 : 0)));
}

Status HostGit::run(std::vector<std::string> arguments, const Fd& input, const Fd& output) const {
  const std::string what = "git " + arguments.front();
  arguments.insert(arguments.begin(), first_arguments_.begin(), first_arguments_.end());
  std::vector<std::string> environment = environment_;
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, ::posix_spawn_file_actions_destroy> owned(&actions);
  int failure = ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  if (failure == 0)
    failure = ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  pid_t child = 0;
  if (failure == 0) {
    failure = ::posix_spawn(&child, program_.c_str(), &actions, nullptr,
                            as_c_list(arguments).data(), as_c_list(environment).data());
  }
  if (failure != 0) return errno_error(failure, "cannot run git");
  int status = 0;
  if (::waitpid(child, &status, 0) != child) return system_error("cannot wait for git");
  for (const Fd* stream : {&input, &output}) ::lseek(stream->get(), 0, SEEK_SET);
  if (status != 0) return Error{fmt::format("`{}` failed", what), WEXITSTATUS(status)};
  return {};
}

}  // namespace egret::cli
