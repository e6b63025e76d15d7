// Host names that carry data, whether they were looked up, denied or reached.
#include "audit/report/destinations.h"
#include "audit/report/detector.h"
#include "base/randomness.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

class RandomNameDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override { seen_.insert(earlier.host); }

  void observe(const Exchange& exchange) override {
    if (exchange.host.empty()) return;
    const bool pooled = exchange.destination != exchange.host;
    const std::size_t random = random_length(exchange.host);
    if (!pooled && random == 0) return;
    const bool fresh = seen_.insert(exchange.host);
    if (!fresh && !groups_.contains(exchange.destination)) return;

    Names& names = entry(groups_, exchange.destination);
    if (exchange.allowed) names.reached = true;
    if (!fresh) return;
    names.random += random;
    names.evidence.add(exchange, random);
  }

  void conclude(std::vector<Reason>& reasons) const override {
    for (const auto& [destination, names] : groups_) {
      const std::uint64_t count = names.evidence.count;
      const char* fate = names.reached ? "" : "; none was reached";
      Reason reason{.kind = "random_names", .destination = destination, .evidence = names.evidence};
      if (names.random >= count) {
        // A CDN or a cloud gives a customer one short random label, or a hash of 32.
        const bool like_ids = names.random <= count * 32 && count < 8;
        const bool short_ids = names.random <= count * 16 && count < 64;
        reason.score = like_ids || short_ids ? 10 : Scale{32, 45, 5, 85}.of(names.random);
        reason.text = fmt::format("{} with {} random-looking characters{}",
                                  counted(count, "new name"), names.random, fate);
      } else {
        reason.score = Scale{8, 30, 6, 70}.of(count);
        reason.text = fmt::format(
            "{} beyond the first {}{}", counted(count, "different name"),
            destination == other_destinations ? Destinations::most : Destinations::most_in_a_site,
            fate);
      }
      reasons.push_back(std::move(reason));
    }
  }

 private:
  struct Names {
    Evidence evidence;  // Each name's first record.
    std::uint64_t random = 0;
    bool reached = false;
  };

  RecentTexts seen_;
  ByName<Names> groups_;
};

}  // namespace

std::unique_ptr<Detector> random_name_detector() { return std::make_unique<RandomNameDetector>(); }

}  // namespace egret::audit::report
