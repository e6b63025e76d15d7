#include "net/loop_thread.h"

#include <memory>

#include "base/thread.h"
#include "net/task_group.h"

namespace egret::net {
namespace {

Task<> run_and_tell(std::function<Task<>()> make, std::shared_ptr<std::promise<void>> done) {
  co_await make();
  done->set_value();
}

}  // namespace

struct LoopThread::Running {
  Task<> until_stopped() { co_await stop.wait(); }

  Loop loop;
  Latch stop;
  TaskGroup tasks;
};

LoopThread::LoopThread() {
  const auto started = std::make_shared<std::promise<Running*>>();
  std::future<Running*> running = started->get_future();
  thread_ = thread_without_signals([started] {
    std::optional<Running> here;
    try {
      started->set_value(&here.emplace());
    } catch (const std::system_error&) {
      return started->set_exception(std::current_exception());
    }
    here->loop.run(here->until_stopped());
  });
  try {
    running_ = running.get();
  } catch (const std::system_error&) {
    thread_.join();
    throw;
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
LoopThread::~LoopThread() {
  post([running = running_] { running->stop.set(); });
  thread_.join();
}

void LoopThread::post(std::function<void()> function) { running_->loop.post(std::move(function)); }

std::future<void> LoopThread::start(std::function<Task<>()> make) {
  const auto done = std::make_shared<std::promise<void>>();
  std::future<void> result = done->get_future();
  post([running = running_, make = std::move(make), done] {
    running->tasks.spawn(run_and_tell(make, done));
  });
  return result;
}

}  // namespace egret::net
