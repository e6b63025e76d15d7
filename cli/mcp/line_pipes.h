// Lines over descriptors, for a loop around poll(). Call read() or write() once for each time that
// poll() says so, and neither blocks, even on a descriptor that could.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace egret::cli {

class LineSource {
 public:
  // A line comes without its LF. Of one that is over the limit, only the start comes.
  using Take = std::function<void(std::string_view line, bool is_whole)>;

  LineSource(Fd source, std::size_t most, Take take)
      : source_(std::move(source)), most_(most), take_(std::move(take)) {}

  int fd() const { return source_.get(); }  // Negative once it has ended.
  void read();
  void close() { source_.reset(); }

 private:
  void end_line();

  Fd source_;
  std::size_t most_;
  Take take_;
  std::string line_;
  bool is_whole_ = true;
};

class LineSink {
 public:
  explicit LineSink(Fd sink);

  int fd() const { return sink_.get(); }  // Negative once it is closed, or its reader has gone.
  std::size_t unsent() const { return queue_.size() - sent_; }
  void add(std::string_view line);
  void write();
  void close();

 private:
  Fd sink_;
  bool may_block_;
  std::string queue_;
  std::size_t sent_ = 0;
};

}  // namespace egret::cli
