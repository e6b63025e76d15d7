// What bounds an agent's memory. Whatever holds bytes for as long as a peer likes claims them.
#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "proxy/codec/failure.h"

namespace egret::proxy {

// How many eighths of a budget a claim may fill. So new requests are refused before any that has
// begun is cut off, and there is room left to tell their clients why.
enum class Need : std::size_t { speed = 2, new_work = 6, work_begun = 7, connection = 8 };

// Safe on any thread.
class Budget {
 public:
  explicit Budget(std::size_t limit) : eighth_(limit / 8) {}

  std::size_t used() const { return used_.load(std::memory_order_relaxed); }
  // Whether it is time to do without copies that are merely useful.
  bool is_tight() const { return used() > ceiling(Need::new_work); }

 private:
  friend class Claim;

  std::size_t ceiling(Need need) const { return eighth_ * static_cast<std::size_t>(need); }
  bool take(std::size_t size, Need need) {
    if (used_.fetch_add(size, std::memory_order_relaxed) + size <= ceiling(need)) return true;
    give_back(size);
    return false;
  }
  void give_back(std::size_t size) { used_.fetch_sub(size, std::memory_order_relaxed); }

  const std::size_t eighth_;
  std::atomic<std::size_t> used_ = 0;
};

// A part of a budget, which must outlive it. It counts whole pages, so the small buffers of the
// usual request never touch the shared counter.
class Claim {
 public:
  Claim() = default;  // Is on no budget, and is granted anything.
  explicit Claim(Budget& budget) : budget_(&budget) {}
  Claim(Claim&& other) noexcept : budget_(other.budget_), size_(std::exchange(other.size_, 0)) {}
  Claim& operator=(Claim&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Claim() { shrink_to(0); }

  // False, with no change, if the budget has no room. Growing smaller always succeeds.
  [[nodiscard]] bool resize(std::size_t size, Need need) {
    size -= size % page_size;
    if (size > size_ && budget_ != nullptr) {
      if (!budget_->take(size - size_, need)) return false;
      size_ = size;
    }
    shrink_to(size);
    return true;
  }

  void shrink_to(std::size_t size) {
    size -= size % page_size;
    if (size < size_) budget_->give_back(std::exchange(size_, size) - size);
  }

 private:
  static constexpr std::size_t page_size = 4096;

  Budget* budget_ = nullptr;
  std::size_t size_ = 0;
};

// For a claim that was refused, in the course of reading from `side`.
inline Failure out_of_memory(Side side) {
  return {side, "the gateway holds as much memory for this agent as it may",
          Failure::Kind::out_of_memory};
}

}  // namespace egret::proxy
