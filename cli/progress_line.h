#pragma once

#include <chrono>
#include <string>

namespace egret::cli {

// One line on stderr that is rewritten in place, and wiped at the end. It shows only on a terminal,
// and only once the work has taken half a second.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { wipe(); }

  void show(std::string text);

  // Call it before printing anything else.
  void wipe() { show(""); }

 private:
  bool on_terminal_;
  std::chrono::steady_clock::time_point quiet_until_;
  std::string shown_;
};

}  // namespace egret::cli
