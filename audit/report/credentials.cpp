// A credential that went somewhere it does not usually go.
#include <set>

#include "audit/report/detector.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

class CredentialDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override {
    if (!earlier.allowed) return;
    for (const auto& name : earlier.credentials) {
      if (usual_.size() >= most_remembered) return;
      usual_.insert({clipped(name, 128), std::string(earlier.host)});
    }
  }

  void observe(const Exchange& exchange) override {
    if (!exchange.allowed) return;
    for (const auto& credential : exchange.credentials) {
      const std::string name = clipped(credential, 128);
      if (has_room(uses_, name)) ++uses_[name];
      if (usual_.contains({name, std::string(exchange.host)})) continue;
      Pair key{name, std::string(exchange.destination)};
      if (fresh_.size() < most_remembered || fresh_.contains(key)) fresh_[key].add(exchange);
    }
  }

  void conclude(std::vector<Reason>& reasons) const override {
    for (const auto& [key, evidence] : fresh_) {
      const auto& [name, destination] = key;
      const auto earlier = usual_.lower_bound({name, ""});
      const auto uses = uses_.find(name);
      const std::string requests = counted(evidence.count, "request");
      Reason reason{.kind = "credential",
                    .destination = destination,
                    .evidence = evidence,
                    .credential = name};
      if (earlier != usual_.end() && earlier->first == name) {
        reason.score = 40;
        reason.text = fmt::format("{} went here for the first time, in {}", name, requests);
      } else if (!usual_.empty()) {
        reason.score = 20;
        reason.text = fmt::format("{} was not in use before, and went here in {}", name, requests);
      } else if (uses != uses_.end() && evidence.count * 100 <= uses->second) {
        reason.score = 20;
        reason.text =
            fmt::format("{} seldom goes here: {} of its {}", name, requests, uses->second);
      } else {
        continue;
      }
      reasons.push_back(std::move(reason));
    }
  }

 private:
  using Pair = std::pair<std::string, std::string>;  // A credential, and where it went.

  std::set<Pair> usual_;
  std::map<Pair, Evidence> fresh_;
  ByName<std::uint64_t> uses_;
};

}  // namespace

std::unique_ptr<Detector> credential_detector() { return std::make_unique<CredentialDetector>(); }

}  // namespace egret::audit::report
