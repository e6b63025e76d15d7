#pragma once

#include <cstdint>

#include "http/coding.h"
#include "net/task_group.h"
#include "net/wait.h"

namespace egret::proxy {

// Keeps one agent from filling a loop's time with decompression, where a few bytes that it sends
// can be many megabytes of work. After each so many, its requests rest and the others have a turn.
class Pace {
 public:
  // Calls `work`, and counts what is decoded meanwhile.
  template <typename Work>
  auto count(const Work& work) {
    const std::uint64_t before = http::Decoder::output_on_this_thread();
    auto result = work();
    if (const std::uint64_t after = http::Decoder::output_on_this_thread(); after != before)
      add(after - before);
    return result;
  }

  bool is_resting() const { return resting_; }
  net::Wait rest_ends() { return resting_ ? rested_.wait() : net::Wait(); }

 private:
  void add(std::uint64_t decoded);
  net::Task<> rest(net::Duration duration);

  std::uint64_t decoded_ = 0;  // Since the last rest.
  bool resting_ = false;
  net::Signal rested_;
  net::TaskGroup timer_;
};

}  // namespace egret::proxy
