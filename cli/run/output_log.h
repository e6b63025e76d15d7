// What a detached run prints. The agent writes to a pipe, so it can neither change what it has said
// nor fill the disk.
#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/file.h"

namespace egret::cli {

class OutputLog {
 public:
  // A file that reaches this takes the place of the one before it, whose name ends in `.1`.
  static constexpr std::size_t file_size = std::size_t{16} << 20;

  static Result<std::unique_ptr<OutputLog>> start(Fd pipe, Path file);

  OutputLog(Fd pipe, Path path, Fd file, Fd stop);
  ~OutputLog();  // Takes what the pipe holds first.

 private:
  void pump();
  void keep(std::string_view bytes);

  Fd pipe_;
  Path path_;
  Fd file_;
  std::size_t size_ = 0;
  Fd stop_;
  std::thread thread_;
};

// Gives all that is kept of it. At its end, `wait_for_more` says whether more may yet come.
Status read_output_log(const Path& path, const std::function<Status(std::string_view)>& take,
                       const std::function<bool()>& wait_for_more);

}  // namespace egret::cli
