#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "audit/chain_writer.h"
#include "audit/timestamp.h"

namespace egret::audit {

// Bounds what one agent can add to the log without being allowed anything: denials and look-ups.
// Past an allowance they are counted. Denials with a finding, and the first of each kind, have
// allowances of their own, so that a flood of others cannot crowd them out.
class FloodLimit {
 public:
  // Bytes at once, and more each second.
  struct Allowance {
    std::int64_t most;
    std::int64_t each_second;
  };
  static constexpr Allowance common{16 << 20, 1024};
  static constexpr Allowance reserve{4 << 20, 256};

  static constexpr std::chrono::seconds count_interval{10};
  static constexpr std::size_t max_counted_hosts = 16;  // In one interval. The rest have no host.

  static constexpr std::string_view look_up = "dns";  // The reason of what is no denial.

  struct Subject {
    std::string_view reason;
    std::string_view host;
    std::span<const std::string> findings;
  };

  // Calls `append`, which adds the record to `chain`, or else counts it.
  template <typename Append>
  void pass(const Subject& subject, const ChainWriter& chain, Time now, const Append& append) {
    std::int64_t* balance = balance_for(subject, now);
    if (balance == nullptr) return;
    const std::uint64_t before = chain.bytes_appended();
    append();
    *balance -= static_cast<std::int64_t>(chain.bytes_appended() - before);
  }

  bool has_counts() const { return !counts_.empty(); }
  bool counts_are_due(Time now) const;

  // Appends a `suppressed` event for each count.
  void write_counts(ChainWriter& chain);

 private:
  using Kind = std::tuple<std::string, std::string, std::vector<std::string>>;
  struct Count {
    std::int64_t count = 0;
    Time first;
    Time last;
  };

  std::int64_t* balance_for(const Subject& subject, Time now);
  void refill(Time now);

  std::int64_t common_ = common.most;
  std::int64_t for_findings_ = reserve.most;
  std::int64_t for_new_kinds_ = reserve.most;
  Time refilled_;
  Time counting_since_;
  std::set<Kind> seen_;  // Since the common allowance first ran out.
  std::map<Kind, Count> counts_;
};

}  // namespace egret::audit
