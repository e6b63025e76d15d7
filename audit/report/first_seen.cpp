// Hosts that were reached for the first time.
#include <set>

#include "audit/report/destinations.h"
#include "audit/report/detector.h"
#include "base/address.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

class FirstSeenDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override {
    if (!earlier.allowed || known_.size() >= most_remembered || known_.contains(earlier.host))
      return;
    known_.emplace(earlier.host);
    known_sites_.insert(site_of(earlier.host));
  }

  void observe(const Exchange& exchange) override {
    if (!exchange.allowed) return;
    ++reached_;
    if (known_.contains(exchange.host)) return;
    Newcomer& newcomer = entry(newcomers_, exchange.destination);
    if (newcomer.evidence.count == 0) newcomer.arrival = reached_;
    newcomer.evidence.add(exchange, exchange.bytes_out);
    if (exchange.preset.empty()) newcomer.only_presets = false;
    if (!exchange.is_routine()) newcomer.sent += exchange.bytes_out;
  }

  void conclude(std::vector<Reason>& reasons) const override {
    // With no baseline, the first tenth of the window stands in for one.
    const std::uint64_t settled = known_.empty() ? std::max<std::uint64_t>(100, reached_ / 10) : 0;
    for (const auto& [destination, newcomer] : newcomers_) {
      if (newcomer.arrival <= settled) continue;
      const Evidence& evidence = newcomer.evidence;
      double score = newcomer.sent > 0 ? Scale{1024, 35, 2, 50}.of(newcomer.sent) : 15;
      if (IpAddress::parse(destination)) score += 15;
      if (known_sites_.contains(site_of(destination))) score *= 0.8;
      if (known_.empty()) score *= 0.8;
      if (newcomer.only_presets) score = 5;
      reasons.push_back(
          {"first_seen", destination, score,
           fmt::format("{}; then {}, with {} out",
                       known_.empty() ? fmt::format("not reached in the first {} requests",
                                                    newcomer.arrival - 1)
                                      : "never reached before",
                       counted(evidence.count, "time"), size_text(evidence.bytes_out)),
           evidence});
    }
  }

 private:
  struct Newcomer {
    Evidence evidence;
    std::uint64_t arrival = 0;  // Its first request's place among those allowed.
    std::uint64_t sent = 0;
    bool only_presets = true;
  };

  std::set<std::string, std::less<>> known_;
  std::set<std::string> known_sites_;
  ByName<Newcomer> newcomers_;
  std::uint64_t reached_ = 0;
};

}  // namespace

std::unique_ptr<Detector> first_seen_detector() { return std::make_unique<FirstSeenDetector>(); }

}  // namespace egret::audit::report
