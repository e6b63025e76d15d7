#include "audit/flood_limit.h"

#include <algorithm>
#include <utility>

namespace egret::audit {

bool FloodLimit::counts_are_due(Time now) const {
  return has_counts() && std::chrono::abs(now - counting_since_) >= count_interval;
}

void FloodLimit::write_counts(ChainWriter& chain) {
  for (const auto& [kind, count] : std::exchange(counts_, {})) {
    const auto& [reason, host, findings] = kind;
    const std::string first = timestamp(count.first);
    const std::string last = timestamp(count.last);
    chain.append("suppressed", {{"decision", std::string_view(reason == look_up ? "" : "deny")},
                                {"count", count.count},
                                {"reason", std::string_view(reason)},
                                {"host", std::string_view(host)},
                                {"findings", findings},
                                {"first", std::string_view(first)},
                                {"last", std::string_view(last)}});
  }
}

std::int64_t* FloodLimit::balance_for(const Subject& subject, Time now) {
  constexpr std::size_t longest_host = 255;
  constexpr std::size_t most_remembered = 16384;
  refill(now);
  if (common_ > 0) return &common_;

  Kind kind(subject.reason, subject.host.size() > longest_host ? "" : subject.host,
            std::vector<std::string>(subject.findings.begin(), subject.findings.end()));
  auto& findings = std::get<2>(kind);
  std::sort(findings.begin(), findings.end());
  findings.erase(std::unique(findings.begin(), findings.end()), findings.end());
  if (seen_.size() == most_remembered) seen_.clear();
  if (for_new_kinds_ > 0 && seen_.insert(kind).second) return &for_new_kinds_;
  if (for_findings_ > 0 && !findings.empty()) return &for_findings_;

  if (counts_.empty()) counting_since_ = now;
  if (counts_.size() >= max_counted_hosts && !counts_.contains(kind)) std::get<1>(kind).clear();
  Count& count = counts_[kind];
  if (count.count++ == 0) count.first = now;
  count.last = now;
  return nullptr;
}

void FloodLimit::refill(Time now) {
  refilled_ = std::min(refilled_, now);  // The clock may be set back.
  const auto passed = std::chrono::floor<std::chrono::seconds>(now - refilled_);
  refilled_ += passed;
  const auto add = [&](std::int64_t& balance, const Allowance& allowance) {
    balance = std::min(allowance.most, balance + passed.count() * allowance.each_second);
  };
  add(common_, common);
  add(for_findings_, reserve);
  add(for_new_kinds_, reserve);
}

}  // namespace egret::audit
