// The ways in which a review looks at traffic. docs/report.md gives each one's scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "audit/report/exchange.h"
#include "audit/report/report.h"

namespace egret::audit::report {

// Sees the baseline and then the window, each oldest first. Its memory must be bounded, given that
// the number of destinations in the window is.
class Detector {
 public:
  virtual ~Detector() = default;

  virtual void learn(const Exchange& /*earlier*/) {}
  virtual void observe(const Exchange& exchange) = 0;
  virtual void conclude(std::vector<Reason>& reasons) const = 0;
};

std::unique_ptr<Detector> finding_detector();
std::unique_ptr<Detector> credential_detector();
std::unique_ptr<Detector> first_seen_detector();
std::unique_ptr<Detector> upload_detector();
std::unique_ptr<Detector> random_name_detector();
std::unique_ptr<Detector> random_url_detector();
std::unique_ptr<Detector> persistence_detector();
std::unique_ptr<Detector> tunnel_detector();

template <typename Value>
using ByName = std::map<std::string, Value, std::less<>>;

// The most that a detector remembers of the baseline. What does not fit is taken for new.
inline constexpr std::size_t most_remembered = 50000;

// The entry for `name`, which is made if there is none.
template <typename Value>
Value& entry(ByName<Value>& table, std::string_view name) {
  const auto found = table.find(name);
  return found != table.end() ? found->second : table[std::string(name)];
}

template <typename Value>
bool has_room(const ByName<Value>& table, std::string_view name,
              std::size_t most = most_remembered) {
  return table.size() < most || table.contains(name);
}

// A score that is `start` up to the amount `from`, and gains `step` each time that doubles.
struct Scale {
  double of(auto amount) const {
    return std::min(most,
                    start + step * std::log2(std::max(1.0, static_cast<double>(amount) / from)));
  }

  double from = 1;
  double start = 0;
  double step = 0;
  double most = 0;
};

// Bytes for each clock hour in which there were any: it compares stretches of unequal length.
class Pace {
 public:
  void add(Time time, std::uint64_t bytes) {
    const auto hour = std::chrono::floor<std::chrono::hours>(time);
    if (hours_ == 0 || hour > hour_) {
      ++hours_;
      hour_ = hour;
    }
    bytes_ += bytes;
  }
  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t hourly() const { return hours_ == 0 ? 0 : bytes_ / hours_; }

 private:
  std::chrono::sys_time<std::chrono::hours> hour_;
  std::uint64_t hours_ = 0;
  std::uint64_t bytes_ = 0;
};

// A set of texts in fixed space, which forgets one when another needs its slot.
class RecentTexts {
 public:
  // Whether `text` is new to it.
  bool insert(std::string_view text) {
    const std::size_t hash = std::hash<std::string_view>()(text);
    std::size_t& slot = slots_[hash % slots_.size()];
    const bool fresh = slot != hash;
    slot = hash;
    return fresh;
  }

 private:
  std::vector<std::size_t> slots_ = std::vector<std::size_t>(std::size_t{1} << 18);
};

}  // namespace egret::audit::report
