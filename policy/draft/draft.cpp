// The first reading of the calls finds the rules that are not plain. The second judges each call by
// those, so the plain rules are made from just what is left, and no gap goes unreported.
#include "policy/draft/draft.h"

#include <algorithm>

#include "base/text.h"
#include "config/spelling.h"
#include "policy/deep/deep_rule.h"
#include "policy/draft/routes.h"
#include "policy/draft/services.h"

namespace egret::policy {
namespace {

bool is_logged_whole(const LoggedCall& call) {
  return call.has_host && call.has_path && call.has_acts;
}

// Addresses are for the `upstream` section, of which a draft says nothing.
Result<Policy> load_draft(const Draft& draft, std::span<const Policy> offers) {
  EGRET_ASSIGN(const auto root, config::parse_document(draft.yaml(), "/draft", "the draft"));
  EGRET_ASSIGN(Policy policy, Policy::read(root));
  for (const char* all : {"0.0.0.0/0", "::/0"})
    policy.upstream.allow_cidrs.push_back(*Cidr::parse(all));
  for (const Policy& offer : offers) {
    if (!policy.has_preset(offer.presets.front().name)) continue;
    for (const Rule& rule : offer.allow.rules()) policy.allow.add(rule);
  }
  return policy;
}

class Remainder {
 public:
  Remainder(const Services& services, const Policy& so_far)
      : services_(services), so_far_(so_far) {}

  // Nothing if the call is covered.
  std::optional<Draft::Gap> add(const WantedCall& wanted) {
    const LoggedCall& call = wanted.call;
    if (!is_logged_whole(call)) return Draft::Gap::unread;
    const Ruling ruling = judge_again(so_far_, call);
    if (ruling.decision.allowed()) return std::nullopt;
    if (call.local_server || call.carriage != Carriage::http) return unnamed();
    if (!ruling.is_certain) {
      if (only_counts_tokens(call) && ruling.read_as.has(Subject::model)) return std::nullopt;
      return Draft::Gap::unread;
    }
    if (is_unread_push(call)) return Draft::Gap::unread;

    const std::optional<std::string>& origin = origin_of_call(call);
    if (!origin) return Draft::Gap::unspeakable;
    const Support support{1, wanted.was_denied};
    if (services_.is_tunnelled(call.destination.host) &&
        std::ranges::count(call.acts, Act::Kind::provider_tool, &Act::kind) == 0) {
      whole_origins_[*origin].add(support);
      return std::nullopt;
    }
    if (!call.acts.empty()) return unnamed();
    auto shape = is_governed(call) ? std::nullopt : shape_of(call.query());
    if (!shape) return Draft::Gap::unspeakable;
    if (routes_.add(*origin, call.method, std::move(*shape), support)) return std::nullopt;
    return Draft::Gap::too_many;
  }

  void finish(Draft& draft) {
    std::size_t dropped = 0;
    std::ranges::move(routes_.take_items(Draft::max_plain_rules, dropped),
                      std::back_inserter(draft.items));
    for (const auto& [origin, support] : whole_origins_)
      draft.items.push_back({{config::quoted_if_needed(origin)}, true, support});
    draft.covered -= dropped;
    if (dropped > 0) draft.gaps[Draft::Gap::too_many] += dropped;
  }

 private:
  Draft::Gap unnamed() const {
    return services_.has_overflowed() ? Draft::Gap::too_many : Draft::Gap::unspeakable;
  }

  // There a plain rule would not allow it.
  bool is_governed(const LoggedCall& call) const {
    return std::ranges::any_of(
        so_far_.deep_allow.governing(call.query()),
        [&call](const DeepRule* rule) { return rule->endpoint || !is_read_method(call.method); });
  }

  const std::optional<std::string>& origin_of_call(const LoggedCall& call) {
    if (call.destination != last_destination_) last_origin_ = literal_origin(call.destination);
    last_destination_ = call.destination;
    return last_origin_;
  }

  const Services& services_;
  const Policy& so_far_;
  Routes routes_;
  std::map<std::string, Support> whole_origins_;
  Destination last_destination_;
  std::optional<std::string> last_origin_;
};

void append_draft_item(std::string& text, const DraftItem& item) {
  const std::string_view remark = !item.support.was_denied ? ""
                                  : item.needs_review ? "  # was denied; its body was not searched"
                                                      : "  # was denied";
  for (const std::string& line : item.lines) {
    const bool is_first = &line == item.lines.data();
    text += fmt::format("  {} {}{}\n", is_first ? '-' : ' ', line, is_first ? remark : "");
  }
}

}  // namespace

Result<Draft> Draft::of(const WantedSource& calls, std::span<const Policy> offers) {
  Services services(offers);
  EGRET_TRY(calls([&services](const WantedCall& wanted) {
    if (is_logged_whole(wanted.call)) services.add(wanted);
  }));
  Draft draft{.items = services.items(), .wide_presets = services.wide_presets()};
  EGRET_ASSIGN(const Policy so_far, load_draft(draft, offers));

  Remainder remainder(services, so_far);
  EGRET_TRY(calls([&](const WantedCall& wanted) {
    const auto gap = remainder.add(wanted);
    ++(gap ? draft.gaps[*gap] : draft.covered);
  }));
  remainder.finish(draft);
  EGRET_TRY(load_draft(draft, offers));
  return draft;
}

std::string Draft::yaml() const {
  std::string reads;
  std::string writes;
  for (const DraftItem& item : items) append_draft_item(item.needs_review ? writes : reads, item);
  if (!writes.empty()) {
    writes.insert(0,
                  "  # Write access: review each rule. It can change things or carry data out.\n");
    if (!reads.empty()) reads += '\n';
  }
  return fmt::format("version: 1\n\nallow:\n{}{}", reads, writes);
}

}  // namespace egret::policy
