#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>

namespace egret::vault {

// Work that blocks, each piece on a thread of its own. A client that gives up cannot cancel it: a
// refresh token that has been spent must be replaced. Safe to use from any thread.
class Errands {
 public:
  void start(std::function<void()> work);

  // For work that loses nothing by stopping early.
  std::stop_token ending() const { return ending_.get_token(); }

  // Waits for all of them. Call it when nothing will start another, and from none of their threads.
  void finish();

 private:
  struct Errand {
    std::thread thread;
    std::atomic<bool> done = false;
  };

  std::mutex mutex_;
  std::list<Errand> errands_;
  std::stop_source ending_;
};

}  // namespace egret::vault
