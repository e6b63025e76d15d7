// Tunnels, of which the log knows only how much went each way.
#include "audit/report/detector.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

bool is_tunnel(const Exchange& exchange) {
  return exchange.kind == Exchange::Kind::connection && exchange.allowed;
}

class TunnelDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override {
    if (!is_tunnel(earlier) || !has_room(habits_, earlier.host)) return;
    entry(habits_, earlier.host).add(earlier.time, earlier.bytes_out);
  }

  void observe(const Exchange& exchange) override {
    if (!is_tunnel(exchange)) return;
    Tunnels& tunnels = entry(destinations_, exchange.destination);
    tunnels.evidence.add(exchange, exchange.bytes_out);
    tunnels.pace.add(exchange.time, exchange.bytes_out);
    if (exchange.bytes_out > 2 * exchange.bytes_in) tunnels.one_way += exchange.bytes_out;
    if (!exchange.event->number("bytes_out")) ++tunnels.unmeasured;
  }

  void conclude(std::vector<Reason>& reasons) const override {
    for (const auto& [destination, tunnels] : destinations_) {
      const Evidence& evidence = tunnels.evidence;
      double score = Scale{1 << 16, 20, 2, 35}.of(evidence.bytes_out) +
                     Scale{1 << 16, 0, 6, 50}.of(tunnels.one_way);
      std::string text =
          fmt::format("{}: {} out, {} in", counted(evidence.count, "uninspected tunnel"),
                      size_text(evidence.bytes_out), size_text(evidence.bytes_in));
      if (const auto habit = habits_.find(evidence.host); habit != habits_.end()) {
        const std::uint64_t before = std::max<std::uint64_t>(1, habit->second.hourly());
        const std::uint64_t times = tunnels.pace.hourly() / before;
        if (times < 4) score /= 3;
        text += times < 4 ? ", much as before" : fmt::format(", {} times the earlier pace", times);
      }
      if (tunnels.unmeasured > 0) {
        score = std::max(score, 35.0);
        text += fmt::format("; {} had no recorded end, and so no byte count", tunnels.unmeasured);
      }
      reasons.push_back({"tunnel", destination, score, text, evidence});
    }
  }

 private:
  struct Tunnels {
    Evidence evidence;
    Pace pace;
    std::uint64_t one_way = 0;  // Bytes out in those that mostly sent.
    std::uint64_t unmeasured = 0;
  };

  ByName<Pace> habits_;
  ByName<Tunnels> destinations_;
};

}  // namespace

std::unique_ptr<Detector> tunnel_detector() { return std::make_unique<TunnelDetector>(); }

}  // namespace egret::audit::report
