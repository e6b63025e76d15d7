#include "audit/background_sync.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/thread.h"

namespace egret::audit {
namespace {

// Leaves room for the scheduler within the promised 100 ms.
constexpr std::chrono::milliseconds sync_delay(80);

}  // namespace

BackgroundSync::BackgroundSync(Disk& disk, int fd) : disk_(disk), fd_(fd) {
  thread_ = thread_without_signals([this] { run(); });
}

BackgroundSync::~BackgroundSync() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void BackgroundSync::grew_to(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  size_ = size;
  if (!std::exchange(due_, true)) changed_.notify_one();
}

int BackgroundSync::sync_now(std::uint64_t size) {
  const std::lock_guard lock(syncing_);
  if (failure_ != 0) return failure_;
  if (disk_.sync(fd_) == 0) {
    synced_ = std::max(synced_.load(), size);
  } else {
    failure_ = errno;
  }
  return failure_;
}

void BackgroundSync::run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return due_ || stopping_; });
    if (!due_) return;
    changed_.wait_for(lock, sync_delay, [this] { return stopping_; });
    due_ = false;
    const std::uint64_t size = size_;
    lock.unlock();
    if (size > synced_) sync_now(size);
    lock.lock();
  }
}

}  // namespace egret::audit
