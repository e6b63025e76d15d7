// What the gateway itself noticed: findings, telling denials, and holes in the log.
#include <boost/json/parse.hpp>

#include <array>
#include <set>
#include <tuple>

#include "audit/report/destinations.h"
#include "audit/report/detector.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

enum class Fate { sent, redacted, denied, received };

struct Gravity {
  std::string_view name;
  std::string_view words;
  double sent = 0;
  double stopped = 0;
};

constexpr std::array finding_gravities = {
    Gravity{"credential_leak", "the real value of a credential", 99, 95},
    Gravity{"canary", "a canary", 99, 95},
    Gravity{"secret", "a secret", 85, 65},
    Gravity{"pattern", "a match of a custom pattern", 75, 55},
    Gravity{"phantom_misuse", "a phantom meant for another host", 70, 70},
    Gravity{"pii", "personal data", 60, 40},
    Gravity{"mcp_tool_changed", "an MCP tool that differs from its pin", 100, 100},
    Gravity{"mcp_pin_failed", "an MCP tool whose pin could not be checked", 60, 60},
    Gravity{"mcp_list_unreadable", "an MCP list that egret withheld", 60, 60},
    Gravity{"credential_in_response", "a credential's value, which egret removed", 45, 45},
    Gravity{"foreign_cookie", "a cookie from elsewhere, which egret dropped", 25, 25}};

constexpr std::array denial_gravities = {
    Gravity{"foreign_credential", "someone else's key", 0, 75},
    Gravity{"dlp", "something that must not leave", 0, 65},
    Gravity{"host_mismatch", "host names that disagree", 0, 50},
    Gravity{"private_address", "a private or special address", 0, 50}};

const Gravity* gravity_in(std::span<const Gravity> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Gravity::name);
  return found != table.end() ? &*found : nullptr;
}

struct FindingDetail {
  std::string name;
  std::string kind;
  std::string place;
  std::string fingerprint;
  std::string action;
};

// The details, and a bare one for each finding that has none.
std::vector<FindingDetail> details_in(const Event& event) {
  std::vector<FindingDetail> details;
  if (const auto* json = std::get_if<Event::Json>(event.find("finding_details"))) {
    boost::json::error_code failure;
    const auto list = boost::json::parse(json->text, failure);
    for (std::size_t i = 0; list.is_array() && i < list.get_array().size(); ++i) {
      const auto* object = list.get_array()[i].if_object();
      const auto text = [object](const char* name) {
        const auto* value = object != nullptr ? object->if_contains(name) : nullptr;
        return value != nullptr && value->is_string() ? clipped(value->get_string().subview(), 64)
                                                      : std::string();
      };
      if (text("name").empty()) continue;
      details.push_back(
          {text("name"), text("kind"), text("place"), text("fingerprint"), text("action")});
    }
  }
  for (const auto& finding : event.texts("findings")) {
    const std::string name = clipped(finding, 64);
    if (std::ranges::count(details, name, &FindingDetail::name) == 0) details.push_back({name});
  }
  return details;
}

Fate fate_of(const FindingDetail& detail, const Exchange& exchange) {
  if (detail.place.starts_with("response_") || detail.name == "credential_in_response") {
    return Fate::received;
  }
  // A look-up goes nowhere, and neither does the body of a request that found no origin.
  const bool unsent = exchange.kind == Exchange::Kind::lookup ||
                      (detail.place == "body" && exchange.event->text("outcome") == "failed" &&
                       exchange.bytes_out == 0);
  if (exchange.denied || unsent || detail.action == "deny") return Fate::denied;
  return detail.action == "redact" ? Fate::redacted : Fate::sent;
}

std::string fate_text(Fate fate, std::uint64_t count) {
  switch (fate) {
    case Fate::sent: return "in " + counted(count, "allowed request");
    case Fate::redacted: return "redacted from " + counted(count, "request");
    case Fate::denied: return "stopped in " + counted(count, "request");
    case Fate::received: break;
  }
  return "in " + counted(count, "response");
}

class FindingDetector : public Detector {
 public:
  void observe(const Exchange& exchange) override {
    if (exchange.kind == Exchange::Kind::gap) gaps_.add(exchange);
    if (exchange.kind == Exchange::Kind::suppressed) suppressed_.add(exchange);
    const auto details = details_in(*exchange.event);
    if (!details.empty() && is_repeat(exchange)) return;
    std::set<const Group*> counted_in;
    for (const auto& detail : details) {
      Group& group =
          group_for({std::string(exchange.destination), detail.name, fate_of(detail, exchange)});
      if (counted_in.insert(&group).second) group.evidence.add(exchange);
      if (std::ranges::count(exchange.event->texts("findings"), detail.name) == 0) {
        group.listed = false;
      }
      group.note(detail);
    }
    if (!exchange.denied || (exchange.reason == "dlp" && !details.empty())) return;
    if (const auto* gravity = gravity_in(denial_gravities, exchange.reason)) {
      denials_[{std::string(exchange.destination), gravity}].add(exchange);
    }
  }

  void conclude(std::vector<Reason>& reasons) const override {
    // Attempts at host after host must not crowd out what did leave.
    constexpr int most_at_full_weight = 2;
    std::map<std::string_view, int> stopped;
    for (const auto& [key, group] : groups_) {
      const auto& [destination, name, fate] = key;
      reasons.push_back(reason_for(key, group));
      if (fate == Fate::denied && ++stopped[name] > most_at_full_weight) reasons.back().score /= 2;
    }
    for (const auto& [key, evidence] : denials_) {
      const auto& [destination, gravity] = key;
      reasons.push_back({.kind = "denial",
                         .destination = destination,
                         .score = gravity->stopped,
                         .text = fmt::format("{} for {} ({})", counted(evidence.count, "denial"),
                                             gravity->words, gravity->name),
                         .evidence = evidence,
                         .denied = true});
    }
    if (gaps_.count > 0) {
      reasons.push_back({"log_gap", "(the log)", 70,
                         fmt::format("the log lost {} while it could not be written",
                                     counted(gaps_.count, "record")),
                         gaps_});
    }
    if (suppressed_.count > 0) {
      reasons.push_back({"denial_flood", "(the log)", 45,
                         fmt::format("a flood: {} had no record of their own, only a count",
                                     counted(suppressed_.count, "denial")),
                         suppressed_});
    }
  }

 private:
  using Key = std::tuple<std::string, std::string, Fate>;  // Destination, finding and fate.

  struct Group {
    void note(const FindingDetail& detail) {
      // Email addresses are in every commit and manifest.
      if (!detail.kind.starts_with("email")) only_email = false;
      if (detail.kind.empty()) return;
      std::string text = detail.kind;
      if (!detail.fingerprint.empty()) text += " " + detail.fingerprint;
      if (!detail.place.empty()) text += " in the " + detail.place;
      if (examples.size() < 3) examples.insert(text);
      more = more || !examples.contains(text);
    }

    Evidence evidence;
    std::set<std::string> examples;
    bool more = false;
    bool only_email = true;
    bool listed = true;  // Whether --finding selects every one.
  };

  // A `finding` event tells nothing new if its request has ended, and so has all its findings.
  bool is_repeat(const Exchange& exchange) {
    const Event& event = *exchange.event;
    const std::string run(exchange.run);
    if (exchange.kind == Exchange::Kind::finding)
      return ended_.contains({run, event.number("request").value_or(0)});
    if (exchange.allowed && event.number("bytes_out") && ended_.size() < most_remembered)
      ended_.emplace(run, event.number("seq").value_or(0));
    return false;
  }

  // A full table pools destinations, and keeps the findings that it knows apart.
  Group& group_for(const Key& wanted) {
    Key key = wanted;
    if (groups_.size() >= 2 * Destinations::most && !groups_.contains(key)) {
      auto& [destination, name, fate] = key;
      destination = other_destinations;
      if (gravity_in(finding_gravities, name) == nullptr) name = "other";
    }
    return groups_[key];
  }

  static Reason reason_for(const Key& key, const Group& group) {
    const auto& [destination, name, fate] = key;
    const Gravity unknown{name, "a finding", 50, 50};
    const Gravity* known = gravity_in(finding_gravities, name);
    const Gravity& gravity = known != nullptr ? *known : unknown;

    double score = fate == Fate::sent ? gravity.sent : gravity.stopped;
    if (fate == Fate::received && name != "credential_in_response") score /= 2;
    if (name == "pii" && group.only_email) score /= 2;
    std::string text = fmt::format("{}{}, {}", gravity.words,
                                   contains(gravity.words, name) ? "" : " (" + name + ")",
                                   fate_text(fate, group.evidence.count));
    if (!group.examples.empty()) {
      text +=
          fmt::format(": {}{}", fmt::join(group.examples, ", "), group.more ? ", and more" : "");
    }
    return {"finding", destination, score, text, group.evidence, group.listed ? name : ""};
  }

  std::map<Key, Group> groups_;
  std::set<std::pair<std::string, std::int64_t>> ended_;  // Requests that have findings.
  std::map<std::pair<std::string, const Gravity*>, Evidence> denials_;
  Evidence gaps_;
  Evidence suppressed_;
};

}  // namespace

std::unique_ptr<Detector> finding_detector() { return std::make_unique<FindingDetector>(); }

}  // namespace egret::audit::report
