#include "cli/progress_line.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace egret::cli {

ProgressLine::ProgressLine()
    : on_terminal_(::isatty(STDERR_FILENO) != 0),
      quiet_until_(std::chrono::steady_clock::now() + std::chrono::milliseconds(500)) {}

void ProgressLine::show(std::string text) {
  if (!on_terminal_ || text == shown_ || std::chrono::steady_clock::now() < quiet_until_) return;
  shown_ = std::move(text);
  std::fputs(("\r\x1b[K" + shown_).c_str(), stderr);
}

}  // namespace egret::cli
