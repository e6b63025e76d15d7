#pragma once

#include <cstddef>
#include <deque>

namespace egret::proxy {

// Divides one loop's connections among agents. Half are kept for them in equal parts, and the rest
// go to whoever comes first. So a lone agent can have them all, and none can leave another without.
class Seats {
 public:
  explicit Seats(std::size_t capacity) : capacity_(capacity) {}

  std::size_t capacity() const { return capacity_; }
  void divide_among(std::size_t agents);

  // A new agent's count of the seats that it has, for it to keep up. It lasts as long as this does.
  std::size_t& add_agent() { return taken_.emplace_back(); }

  // Whether an agent that has `taken` may have another.
  bool has_room(std::size_t taken) const;

 private:
  const std::size_t capacity_;
  std::size_t kept_for_each_ = capacity_;
  std::size_t common_ = 0;
  std::deque<std::size_t> taken_;
};

}  // namespace egret::proxy
