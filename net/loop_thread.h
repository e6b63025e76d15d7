#pragma once

#include <functional>
#include <future>
#include <thread>
#include <type_traits>

#include "net/loop.h"

namespace egret::net {

// A loop on a thread of its own, which takes no signals. Whatever uses the loop must be made, used
// and destroyed through these calls, and none of them may be waited for on that thread.
class LoopThread {
 public:
  LoopThread();
  ~LoopThread();
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;

  void post(std::function<void()> function);

  // Calls `function` there, and waits for its result.
  template <typename Function>
  std::invoke_result_t<Function> call(Function function) {
    using Job = std::packaged_task<std::invoke_result_t<Function>()>;
    const auto job = std::make_shared<Job>(std::move(function));
    auto result = job->get_future();
    post([job] { (*job)(); });
    return result.get();
  }

  // Runs there the task that `make` gives.
  std::future<void> start(std::function<Task<>()> make);

 private:
  struct Running;

  Running* running_ = nullptr;  // On the thread's stack.
  std::thread thread_;
};

}  // namespace egret::net
