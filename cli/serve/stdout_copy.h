#pragma once

#include <memory>
#include <string_view>
#include <thread>

namespace egret::cli {

// Writes lines to stdout from a thread of its own, so that a reader who stalls or leaves holds up
// no request. The log's file is the record: what does not fit in the backlog is left out, with a
// warning.
class StdoutCopy {
 public:
  static constexpr std::size_t max_backlog_size = std::size_t{16} << 20;

  StdoutCopy();

  // Gives the reader two seconds to take what is left.
  ~StdoutCopy();

  // Never waits. Safe on any thread.
  void add(std::string_view lines);

 private:
  struct Backlog;

  std::shared_ptr<Backlog> backlog_;
  std::thread thread_;
};

}  // namespace egret::cli
