#include "sandbox-launcher/docker/carriers.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <csignal>

#include "base/file.h"

namespace egret::sandbox::docker {
namespace {

// `pipe` is one of the two ends. Closing it tells the command that the other has ended or broken.
void copy_stream(int from, int to, const Fd pipe) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::array<char, std::size_t{64} * 1024> chunk;
  for (;;) {
    std::array<pollfd, 2> waits{{{from, POLLIN, 0}, {to == pipe.get() ? to : -1, 0, 0}}};
    if (::poll(waits.data(), waits.size(), -1) < 0) continue;
    if (waits[1].revents != 0) return;
    const ssize_t size = ::read(from, chunk.data(), chunk.size());
    if (size < 0 && errno == EAGAIN) continue;
    if (size <= 0) return;
    for (std::string_view rest(chunk.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const ssize_t count = ::write(to, rest.data(), rest.size());
      if (count < 0 && errno != EAGAIN) return;
      pollfd room{to, POLLOUT, 0};
      if (count < 0) ::poll(&room, 1, -1);
      if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
    }
  }
}

Result<Fd> duplicate(const Fd& pipe) {
  Fd copy(::fcntl(pipe.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) return system_error("cannot pass a standard stream on");
  return copy;
}

}  // namespace

Result<Fd> Carriers::carry(int stream) {
  const bool is_input = stream == STDIN_FILENO;
  struct stat file {};
  if (::fstat(stream, &file) != 0) return system_error("cannot pass a standard stream on");
  if (S_ISFIFO(file.st_mode)) {
    auto afresh = open_file(fmt::format("/proc/self/fd/{}", stream),
                            O_NONBLOCK | (is_input ? O_RDONLY : O_WRONLY));
    if (afresh && ::fcntl(afresh->get(), F_SETFL, 0) == 0) return afresh;
  }
  if (output_ && file.st_dev == output_file_.st_dev && file.st_ino == output_file_.st_ino) {
    return duplicate(output_);
  }

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot pass a standard stream on");
  Fd reader(ends[0]);
  Fd writer(ends[1]);
  if (is_input) {
    threads_.emplace_back(copy_stream, stream, ends[1], std::move(writer));
    return reader;
  }
  threads_.emplace_back(copy_stream, ends[0], stream, std::move(reader));
  if (stream == STDOUT_FILENO) {
    EGRET_ASSIGN(output_, duplicate(writer));
    output_file_ = file;
  }
  return writer;
}

void Carriers::finish() {
  output_.reset();
  threads_.clear();
}

}  // namespace egret::sandbox::docker
