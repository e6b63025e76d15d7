#include "cli/serve/stdout_copy.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/console.h"

namespace egret::cli {

struct StdoutCopy::Backlog {
  void write_until_closed() {
    std::unique_lock lock(mutex);
    for (Status written; written && !(closed && lines.empty());) {
      changed.wait(lock, [this] { return closed || !lines.empty(); });
      const std::string batch = std::exchange(lines, {});
      const std::size_t missed = std::exchange(left_out, 0);
      lock.unlock();
      written = write_all(STDOUT_FILENO, batch, "stdout");
      if (!written)
        say("warning: audit records no longer go to stdout: {}", written.error().message);
      if (missed > 0)
        say("warning: stdout fell behind, and lacks {}", counted(missed, "audit record"));
      lock.lock();
    }
    done = true;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::string lines;
  std::size_t left_out = 0;
  bool closed = false;
  bool done = false;
};

StdoutCopy::StdoutCopy()
    : backlog_(std::make_shared<Backlog>()),
      thread_(thread_without_signals([backlog = backlog_] { backlog->write_until_closed(); })) {}

StdoutCopy::~StdoutCopy() {
  std::unique_lock lock(backlog_->mutex);
  backlog_->closed = true;
  backlog_->changed.notify_all();
  const bool done =
      backlog_->changed.wait_for(lock, std::chrono::seconds(2), [this] { return backlog_->done; });
  lock.unlock();
  done ? thread_.join() : thread_.detach();
}

void StdoutCopy::add(std::string_view lines) {
  const std::scoped_lock lock(backlog_->mutex);
  if (backlog_->done) return;
  if (backlog_->lines.size() < max_backlog_size) {
    backlog_->lines += lines;
    backlog_->changed.notify_all();
  } else {
    backlog_->left_out += static_cast<std::size_t>(std::ranges::count(lines, '\n'));
  }
}

}  // namespace egret::cli
