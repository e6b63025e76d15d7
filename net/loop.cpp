#include "net/loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <system_error>

namespace egret::net {
namespace {

constexpr std::size_t events_per_turn = 128;

thread_local Loop* this_threads_loop = nullptr;

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace

Loop::Loop()
    : epoll_(checked(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      doorbell_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {
  if (this_threads_loop != nullptr) throw std::logic_error("this thread already has a loop");
  epoll_event rung{.events = EPOLLIN, .data = {.ptr = nullptr}};
  checked(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, doorbell_.get(), &rung), "epoll_ctl");
  this_threads_loop = this;
}

Loop::~Loop() { this_threads_loop = nullptr; }

Loop& Loop::current() { return *this_threads_loop; }

void Loop::run(Task<> task) {
  task.await_suspend(std::noop_coroutine());
  for (take_turn(); !task.done(); take_turn()) {
    wait_for_events();
    expire_timers();
  }
  task.await_resume();
}

// The bell is rung under the lock, since the function may be the one that ends the loop.
void Loop::post(std::function<void()> function) {
  const std::scoped_lock lock(posted_mutex_);
  posted_.push_back(std::move(function));
  if (posted_.size() == 1) ::eventfd_write(doorbell_.get(), 1);
}

void Loop::call_posted() {
  std::vector<std::function<void()>> functions;
  {
    const std::scoped_lock lock(posted_mutex_);
    eventfd_t rings = 0;
    ::eventfd_read(doorbell_.get(), &rings);
    functions.swap(posted_);
  }
  for (const auto& function : functions) function();
}

void Loop::wake(Wait& wait) {
  wait.forget_deadline();
  runnable_.waiting_.append(wait);
}

void Loop::take_turn() {
  do {
    while (!runnable_.waiting_.alone()) {
      auto& wait = static_cast<Wait&>(runnable_.waiting_.first());
      wait.leave();
      wait.task_.resume();
    }
    end_of_turn_.notify();
  } while (!runnable_.waiting_.alone());
}

void Loop::wait_for_events() {
  using std::chrono::milliseconds;
  milliseconds patience = std::chrono::hours(1);
  if (!timers_.empty()) {
    const auto left = std::chrono::ceil<milliseconds>(timers_.begin()->first - Clock::now());
    patience = std::clamp(left, milliseconds(0), patience);
  }
  std::array<epoll_event, events_per_turn> events;
  const int count =
      ::epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(patience.count()));
  if (count < 0 && errno == EINTR) return;

  // No task runs in this loop, so no Watch can be destroyed while its event is still in the array.
  bool rung = false;
  for (const epoll_event& event :
       std::span(events).first(static_cast<std::size_t>(checked(count, "epoll_wait")))) {
    auto* watch = static_cast<Watch::State*>(event.data.ptr);
    rung = rung || watch == nullptr;
    if (watch == nullptr) continue;
    const auto has = [&event](std::uint32_t kinds) {
      return (event.events & (kinds | EPOLLHUP | EPOLLERR)) != 0;
    };
    if (has(EPOLLRDHUP)) watch->ended = true;
    if (has(EPOLLOUT)) watch->room.notify();
    if (has(EPOLLIN | EPOLLRDHUP)) {
      watch->may_read = true;
      watch->input.notify();
    }
  }
  if (rung) call_posted();
}

void Loop::expire_timers() {
  const Time now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Wait& wait = *timers_.begin()->second;
    wait.timed_out_ = true;
    wake(wait);
  }
}

Watch::Watch(int descriptor) : state_(std::make_unique<State>()) {
  state_->descriptor = descriptor;
  control(EPOLL_CTL_ADD);
}

Watch::~Watch() {
  if (state_) ::epoll_ctl(Loop::current().epoll_.get(), EPOLL_CTL_DEL, state_->descriptor, nullptr);
}

// The kernel reports each change once. EPOLL_CTL_MOD has it report the present state again.
void Watch::control(int operation) const {
  epoll_event wanted{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
                     .data = {.ptr = state_.get()}};
  checked(::epoll_ctl(Loop::current().epoll_.get(), operation, state_->descriptor, &wanted),
          "epoll_ctl");
}

void Watch::drained() {
  // An end that was reported along with the last bytes is still to be read.
  if (state_->ended) return pause();
  state_->may_read = false;
}

void Watch::pause() {
  state_->may_read = false;
  control(EPOLL_CTL_MOD);
}

Wait Watch::writable() {
  control(EPOLL_CTL_MOD);
  return state_->room.wait();
}

}  // namespace egret::net
