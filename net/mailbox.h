#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "net/loop.h"

namespace egret::net {

// Brings one value from any thread to a task. The task, and its loop, may be gone by then.
template <typename T>
class Mailbox {
 public:
  Mailbox() = default;
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() {
    const std::scoped_lock lock(link_->mutex);
    link_->box = nullptr;
  }

  std::function<void(T)> sender() const {
    return [link = link_](T value) {
      const std::scoped_lock lock(link->mutex);
      if (link->box == nullptr) return;
      link->box->value_.emplace(std::move(value));
      link->box->loop_.post([link] {
        if (link->box != nullptr) link->box->arrived_.set();
      });
    };
  }

  Task<T> receive() {
    co_await arrived_.wait();
    co_return std::move(value_.value());
  }

 private:
  struct Tie {
    explicit Tie(Mailbox* owner) : box(owner) {}
    std::mutex mutex;
    Mailbox* box;  // Written only on the loop's thread.
  };

  Loop& loop_ = Loop::current();
  Latch arrived_;
  std::optional<T> value_;
  std::shared_ptr<Tie> link_ = std::make_shared<Tie>(this);
};

}  // namespace egret::net
