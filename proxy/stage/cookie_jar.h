#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>

namespace egret::proxy {

// Remembers which cookies one agent has been given, by their digests. Safe to use from any thread.
class CookieJar {
 public:
  static constexpr std::size_t capacity = 16384;  // Past this, the oldest is forgotten.

  // `realm` says by whom: a cookie counts only in the realm that set it. `pair` is NAME=VALUE.
  void add(std::string_view realm, std::string_view pair);
  bool has(std::string_view realm, std::string_view pair) const;

 private:
  mutable std::mutex mutex_;
  std::unordered_set<std::string> digests_;
  std::deque<std::string> oldest_first_;
};

}  // namespace egret::proxy
