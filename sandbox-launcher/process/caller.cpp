#include "sandbox-launcher/process/caller.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include <array>
#include <climits>
#include <csignal>
#include <map>
#include <tuple>

#include "base/text.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/process/census.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_word_bytes = std::size_t{128} * 1024;  // The kernel's limits.
constexpr int most_links_to_program = 40;

Error kernels_answer(int code) { return {"", code}; }

Fd place_at(const Fd& folder, const std::string& name, int flags = 0) {
  return Fd(::openat(folder.get(), name.c_str(), O_PATH | O_CLOEXEC | flags));
}

std::string link_text_at(int folder, const std::string& name) {
  std::array<char, PATH_MAX> text;
  const ssize_t size = ::readlinkat(folder, name.c_str(), text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max(size, ssize_t{0}))};
}

class CallersMemory {
 public:
  explicit CallersMemory(Fd file) : file_(std::move(file)) {}

  Result<std::string> text_at(std::uint64_t address, std::size_t most, int if_longer) {
    for (std::string text; text.size() < most;) {
      EGRET_ASSIGN(const std::string_view bytes, from(address + text.size()));
      const std::size_t end = bytes.find('\0');
      text += bytes.substr(0, end);
      if (end != std::string_view::npos && text.size() < most) return text;
    }
    return kernels_answer(if_longer);
  }

  Result<std::vector<std::string>> words_at(std::uint64_t address) {
    std::vector<std::string> words;
    for (std::size_t size = 0; address != 0; address += sizeof(std::uintptr_t)) {
      std::string bytes;
      while (bytes.size() < sizeof(std::uintptr_t)) {
        EGRET_ASSIGN(const std::string_view more, from(address + bytes.size()));
        bytes += more.substr(0, sizeof(std::uintptr_t));
      }
      std::uintptr_t pointer = 0;
      std::memcpy(&pointer, bytes.data(), sizeof pointer);
      if (pointer == 0) break;
      EGRET_ASSIGN(std::string word, text_at(pointer, max_word_bytes, E2BIG));
      size += word.size() + 1 + sizeof pointer;
      if (size > commands::max_argument_bytes) return kernels_answer(E2BIG);
      words.push_back(std::move(word));
    }
    return words;
  }

 private:
  static constexpr std::size_t block_size = 4096;  // No page is smaller.
  static constexpr std::size_t most_blocks = 64;

  // To the end of its block, until the next call.
  Result<std::string_view> from(std::uint64_t address) {
    const std::uint64_t start = address - address % block_size;
    if (blocks_.size() == most_blocks) blocks_.clear();
    const auto [entry, is_new] = blocks_.try_emplace(start, block_size, '\0');
    std::string& block = entry->second;
    if (is_new && ::pread(file_.get(), block.data(), block_size, static_cast<off_t>(start)) !=
                      std::ssize(block)) {
      return kernels_answer(EFAULT);
    }
    return std::string_view(block).substr(address - start);
  }

  Fd file_;
  std::map<std::uint64_t, std::string> blocks_;
};

bool are_one_place(const Fd& left, const Fd& right) {
  struct stat one {};
  struct stat other {};
  return ::fstat(left.get(), &one) == 0 && ::fstat(right.get(), &other) == 0 &&
         one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// Name by name, since the kernel would take /proc/self, and so /dev/fd, for init's own.
Result<Fd> follow_as_caller(const Fd& process, const Fd& root, Fd place, std::string rest) {
  for (int links = 0; !rest.empty();) {
    if (rest.starts_with('/')) place = place_at(root, ".");
    const std::size_t start = std::min(rest.find_first_not_of('/'), rest.size());
    const std::string name = rest.substr(start, rest.find('/', start) - start);
    rest.erase(0, rest.find_first_not_of('/', start + name.size()));
    if (name.empty() || (name == ".." && are_one_place(place, root))) continue;

    Fd next = place_at(place, name, O_NOFOLLOW);
    struct stat info {};
    if (!next || ::fstat(next.get(), &info) != 0) return kernels_answer(errno);
    if (S_ISLNK(info.st_mode)) {
      if (++links > most_links_to_program) return kernels_answer(ELOOP);
      struct statfs system {};
      if (::fstatfs(next.get(), &system) != 0) return kernels_answer(errno);
      if (system.f_type != PROC_SUPER_MAGIC) {
        rest.insert(0, link_text_at(next.get(), "") + "/");
        continue;
      }
      const bool is_own = name == "self" || name == "thread-self";
      next = is_own ? place_at(process, ".") : place_at(place, name);
      if (!next) return kernels_answer(errno);
    }
    place = std::move(next);
  }
  return place;
}

// Its id and its time of birth, which is the 22nd field. The second is a name that it chose.
std::string identity_of_caller(const Fd& process, pid_t id) {
  const std::string line = kernel_text(Fd(::openat(process.get(), "stat", O_RDONLY | O_CLOEXEC)));
  const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t birth = 20;
  return fields.size() > birth ? fmt::format("{} {}", id, fields[birth]) : "";
}

// Not a named pipe, which may be one of the host's that the agent can only read.
bool is_pipe_or_terminal(const Fd& place) {
  constexpr unsigned first_pty = 136;
  constexpr unsigned last_pty = 143;
  struct stat info {};
  struct statfs holder {};
  if (::fstat(place.get(), &info) != 0 || ::fstatfs(place.get(), &holder) != 0) return false;
  const unsigned kind = major(info.st_rdev);
  return holder.f_type == PIPEFS_MAGIC ||
         (S_ISCHR(info.st_mode) && kind >= first_pty && kind <= last_pty);
}

}  // namespace

Result<Attempt> read_attempt(const seccomp_notif& call) {
  const Fd process(::open(fmt::format("/proc/{}", call.pid).c_str(), O_PATH | O_CLOEXEC));
  Fd memory_file(::openat(process.get(), "mem", O_RDONLY | O_CLOEXEC));
  Attempt attempt{.root = place_at(process, "root")};
  commands::Launch& launch = attempt.launch;
  launch.process = identity_of_caller(process, static_cast<pid_t>(call.pid));
  launch.folder = link_text_at(process.get(), "cwd");
  if (!memory_file || !attempt.root || launch.process.empty() || !launch.folder.is_absolute())
    return kernels_answer(EPERM);

  CallersMemory memory(std::move(memory_file));
  const bool is_at = call.data.nr == SYS_execveat;
  const auto* arguments = &call.data.args[is_at ? 1 : 0];
  const int from = is_at ? static_cast<int>(call.data.args[0]) : AT_FDCWD;
  EGRET_ASSIGN(const std::string called, memory.text_at(arguments[0], PATH_MAX, ENAMETOOLONG));
  if (called.empty() && (!is_at || (call.data.args[4] & AT_EMPTY_PATH) == 0))
    return kernels_answer(ENOENT);
  Fd start = place_at(process, from == AT_FDCWD ? "cwd" : fmt::format("fd/{}", from));
  if (!start && !called.starts_with('/')) return kernels_answer(EBADF);
  EGRET_ASSIGN(attempt.program, follow_as_caller(process, attempt.root, std::move(start), called));
  struct stat info {};
  if (::fstat(attempt.program.get(), &info) != 0 || !S_ISREG(info.st_mode) ||
      (info.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0) {
    return kernels_answer(EACCES);
  }
  launch.program = link_text_at(AT_FDCWD, own_link_to(attempt.program));
  launch.called = called.empty() ? launch.program : Path(called);
  EGRET_ASSIGN(launch.words, memory.words_at(arguments[1]));
  return attempt;
}

bool is_being_interrupted(pid_t caller) {
  std::uint64_t pending = 0;
  std::uint64_t blocked = 0;
  const std::string status = kernel_text(Path(fmt::format("/proc/{}/status", caller)));
  for (const std::string_view line : split(status, '\n')) {
    const auto set = parse_number<std::uint64_t>(trim(line.substr(line.find(':') + 1)), 16);
    if (line.starts_with("SigPnd:") || line.starts_with("ShdPnd:")) pending |= set.value_or(0);
    if (line.starts_with("SigBlk:")) blocked = set.value_or(0);
  }
  std::uint64_t ending = 0;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) ending |= 1U << (signal - 1);
  return (pending & ~blocked & ending) != 0;
}

// Init is outside Landlock, so it opens no file afresh. A pipe or a terminal it does, since only a
// description of its own can be kept from blocking.
void tell_caller(pid_t caller, std::string_view line) {
  const std::string link = fmt::format("/proc/{}/fd/{}", caller, STDERR_FILENO);
  const Fd place(::open(link.c_str(), O_PATH | O_CLOEXEC));
  struct stat info {};
  if (::lstat(link.c_str(), &info) != 0 || (info.st_mode & S_IWUSR) == 0) return;
  if (is_pipe_or_terminal(place)) {
    const Fd own(::open(own_link_to(place).c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (own && ::write(own.get(), line.data(), line.size()) >= 0) return;
  }
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, caller, 0)));
  const Fd shared(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), STDERR_FILENO, 0)));
  if (!shared || ::fstat(shared.get(), &info) != 0) return;
  if (S_ISSOCK(info.st_mode)) {
    ::send(shared.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  } else if (S_ISREG(info.st_mode) || S_ISFIFO(info.st_mode)) {
    std::string bytes(line);
    const iovec part{bytes.data(), bytes.size()};
    std::ignore = ::pwritev2(shared.get(), &part, 1, -1, S_ISREG(info.st_mode) ? 0 : RWF_NOWAIT);
  }
}

}  // namespace egret::sandbox
