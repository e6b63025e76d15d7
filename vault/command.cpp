#include "vault/command.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/c_list.h"
#include "base/environment.h"
#include "base/handle.h"
#include "base/text.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

// A list like PATH, less the entries that may lead to an agent's files.
std::string safe_part_of(std::string_view list, const AgentReach& reach) {
  auto folders = split(list, ':');
  std::erase_if(folders, [&reach](std::string_view folder) {
    return !folder.starts_with('/') || reach.could_write_in(folder);
  });
  return fmt::to_string(fmt::join(folders, ":"));
}

std::string safe_search_path(const AgentReach& reach) {
  const std::string path = safe_part_of(variable("PATH").value_or(""), reach);
  return path.empty() ? "/usr/bin:/bin" : path;
}

// The lists in which programs look for code, as `NAME=VALUE`.
std::vector<std::string> safe_search_lists(const AgentReach& reach) {
  std::vector<std::string> lists{"PATH=" + safe_search_path(reach)};
  for (const std::string name :
       {"LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB"}) {
    if (const auto list = variable(name)) lists.push_back(name + "=" + safe_part_of(*list, reach));
  }
  return lists;
}

Result<Path> find_source_program(const std::string& name, std::string_view search_path) {
  if (name.starts_with('/')) return Path(name);
  for (const std::string_view folder : split(search_path, ':')) {
    const Path program = Path(folder) / name;
    std::error_code absent;
    if (std::filesystem::is_regular_file(program, absent) && ::access(program.c_str(), X_OK) == 0) {
      return program;
    }
  }
  return error("its program is not on PATH, outside the folders that runs can write");
}

Status refuse_if_within_reach(const Path& script, const AgentReach& reach) {
  std::error_code absent;
  const Path real = std::filesystem::weakly_canonical(script, absent);
  const bool suspect = reach.could_write_in(script.parent_path()) || reach.could_write_in(real);
  return suspect ? script_within_reach(script) : Status{};
}

Status refuse_agents_work(const Source& source, const AgentReach& reach) {
  for (const Path& script : source.scripts) EGRET_TRY(refuse_if_within_reach(script, reach));
  std::error_code absent;
  for (const Path& file : source.files) {
    const bool suspect = std::filesystem::exists(file, absent)
                             ? reach.may_have_written(file)
                             : reach.could_write_in(file.parent_path());
    if (!suspect) continue;
    return error("{} has changed where a run could write; keep it outside the workspace",
                 printable(file.native()));
  }
  return {};
}

Result<pid_t> spawn_source(const Path& program, std::vector<std::string> words, const Fd& output,
                           const CommandWays& ways) {
  const bool attended = ways.attended;
  const auto home = user_home();
  const bool home_is_fit =
      home && ::access(home->c_str(), X_OK) == 0 && !ways.reach.could_write_in(*home);
  const Path folder = home_is_fit ? *home : "/";
  std::vector<std::string> environment = environment_out_of_reach(ways.reach);

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  const Handle<posix_spawn_file_actions_t, ::posix_spawn_file_actions_destroy> owned(&actions);
  sigset_t none{};
  sigset_t all{};
  ::sigemptyset(&none);
  ::sigfillset(&all);
  const int flags =
      POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (attended ? 0 : POSIX_SPAWN_SETSID);
  const bool prepared =
      ::posix_spawnattr_setsigmask(&attributes, &none) == 0 &&
      ::posix_spawnattr_setsigdefault(&attributes, &all) == 0 &&
      ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags)) == 0 &&
      ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO) == 0 &&
      ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0) == 0 &&
      (attended ||
       ::posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO) == 0) &&
      ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) == 0 &&
      ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str()) == 0;
  pid_t child = 0;
  const int failure = prepared
                          ? ::posix_spawn(&child, program.c_str(), &actions, &attributes,
                                          as_c_list(words).data(), as_c_list(environment).data())
                          : ENOMEM;
  if (failure != 0) return errno_error(failure, "its program cannot be started");
  return child;
}

// Takes what is there. Returns false at the pipe's end.
bool drain_output(const Fd& pipe, Secret& text) {
  auto piece = Secret::zeroed(4096);
  ssize_t size = -1;
  while (text.size() <= max_secret_size &&
         (size = ::read(pipe.get(), piece.writable().data(), piece.size())) > 0) {
    text.append(piece.reveal().substr(0, static_cast<std::size_t>(size)));
  }
  return size != 0;
}

// It goes by the program's exit and not the pipe's end, which an agent such as gpg's may keep open.
Result<Secret> await_source(pid_t child, const Fd& pipe, const Source& source,
                            const CommandWays& ways) {
  const auto deadline = std::chrono::steady_clock::now() + source.timeout;
  Secret text;
  int status = 0;
  for (pollfd input{pipe.get(), POLLIN, 0};; ::poll(&input, 1, input.fd < 0 ? 1 : 20)) {
    const pid_t ended = ::waitpid(child, &status, WNOHANG);
    if (ended < 0) return system_error("its command cannot be waited for");
    if (!drain_output(pipe, text)) input.fd = -1;
    if (ended > 0) break;
    const bool too_long = text.size() > max_secret_size;
    if (!too_long && !ways.ending.stop_requested() && std::chrono::steady_clock::now() < deadline)
      continue;
    ::kill(ways.attended ? child : -child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    if (too_long) return error("its command printed more than {} bytes", max_secret_size);
    return error("its command did not end within {}s; `timeout` sets that", source.timeout.count());
  }
  if (WIFSIGNALED(status)) return error("its command was killed by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0)
    return error("its command ended with status {}", WEXITSTATUS(status));
  return text;
}

}  // namespace

Error script_within_reach(const Path& script) {
  return error(
      "{} is in a folder that runs can write, so an agent could have it run code of its own; move "
      "it outside the workspace",
      printable(script.native()));
}

std::vector<std::string> environment_out_of_reach(const AgentReach& reach) {
  const auto lists = safe_search_lists(reach);
  std::vector<std::string> variables = lists;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto replaces_it = [name = text.substr(0, text.find('=') + 1)](const std::string& list) {
      return list.starts_with(name);
    };
    if (!text.starts_with("EGRET_VAULT_") && std::ranges::none_of(lists, replaces_it))
      variables.emplace_back(text);
  }
  return variables;
}

Result<Path> program_out_of_reach(const std::string& name, const AgentReach& reach) {
  EGRET_ASSIGN(Path program, find_source_program(name, safe_search_path(reach)));
  EGRET_TRY(refuse_if_within_reach(program, reach));
  return program;
}

Result<Secret> run_source_command(const Source& source, const CommandWays& ways) {
  EGRET_ASSIGN(const Path program, program_out_of_reach(source.words.front(), ways.reach));
  EGRET_TRY(refuse_agents_work(source, ways.reach));
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  ::fcntl(reading.get(), F_SETFL, O_NONBLOCK);
  EGRET_ASSIGN(const pid_t child, spawn_source(program, source.words, writing, ways));
  writing.reset();
  return await_source(child, reading, source, ways);
}

}  // namespace egret::vault
