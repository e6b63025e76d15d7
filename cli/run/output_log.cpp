#include "cli/run/output_log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <array>
#include <tuple>

#include "base/text.h"
#include "base/thread.h"

namespace egret::cli {
namespace {

using OutputPiece = std::array<char, std::size_t{64} * 1024>;
constexpr int new_output_flags = O_WRONLY | O_CREAT | O_TRUNC;

Path earlier_output(const Path& path) { return path.native() + ".1"; }

Status read_to_end(const Fd& file, const std::function<Status(std::string_view)>& take) {
  for (OutputPiece piece;;) {
    const ssize_t size = ::read(file.get(), piece.data(), piece.size());
    if (size < 0) return system_error("cannot read the run's output");
    if (size == 0) return {};
    EGRET_TRY(take({piece.data(), static_cast<std::size_t>(size)}));
  }
}

bool are_one_file(const Fd& left, const Fd& right) {
  struct stat one {};
  struct stat other {};
  return ::fstat(left.get(), &one) == 0 && ::fstat(right.get(), &other) == 0 &&
         one.st_ino == other.st_ino;
}

}  // namespace

Result<std::unique_ptr<OutputLog>> OutputLog::start(Fd pipe, Path file) {
  EGRET_TRY(make_private_folder(file.parent_path()));
  EGRET_ASSIGN(Fd opened, open_file(file, new_output_flags));
  Fd stop(::eventfd(0, EFD_CLOEXEC));
  if (!stop || ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK) != 0)
    return system_error("cannot keep the run's output");
  return std::make_unique<OutputLog>(std::move(pipe), std::move(file), std::move(opened),
                                     std::move(stop));
}

OutputLog::OutputLog(Fd pipe, Path path, Fd file, Fd stop)
    : pipe_(std::move(pipe)),
      path_(std::move(path)),
      file_(std::move(file)),
      stop_(std::move(stop)),
      thread_(thread_without_signals([this] { pump(); })) {}

OutputLog::~OutputLog() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void OutputLog::pump() {
  std::array<pollfd, 2> events{{{pipe_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
  for (OutputPiece piece;;) {
    const ssize_t size = ::read(pipe_.get(), piece.data(), piece.size());
    if (size > 0) {
      keep({piece.data(), static_cast<std::size_t>(size)});
    } else if (size == 0 || events[1].revents != 0) {
      return;
    } else {
      ::poll(events.data(), events.size(), -1);
    }
  }
}

// What a full disk has no room for is lost, and the run goes on.
void OutputLog::keep(std::string_view bytes) {
  if (size_ >= file_size) {
    std::ignore = ::rename(path_.c_str(), earlier_output(path_).c_str());
    auto next = open_file(path_, new_output_flags);
    if (!next) return;
    file_ = std::move(*next);
    size_ = 0;
  }
  if (write_all(file_.get(), bytes, "the output")) size_ += bytes.size();
}

// The writer has finished with a file before the next one appears.
Status read_output_log(const Path& path, const std::function<Status(std::string_view)>& take,
                       const std::function<bool()>& wait_for_more) {
  auto first = open_file(earlier_output(path), O_RDONLY);
  EGRET_ASSIGN(Fd file, first ? std::move(first) : open_file(path, O_RDONLY));
  for (bool may_grow = true;;) {
    auto latest = open_file(path, O_RDONLY);
    EGRET_TRY(read_to_end(file, take));
    if (latest && !are_one_file(file, *latest)) {
      file = std::move(*latest);
    } else if (may_grow) {
      may_grow = wait_for_more();
    } else {
      return {};
    }
  }
}

}  // namespace egret::cli
