#include "policy/deep/docket.h"

#include <algorithm>

#include "policy/deep/model.h"

namespace egret::policy {
namespace {

constexpr std::array endpoint_subjects{Subject::git, Subject::mcp, Subject::graphql};

bool allows_every_provider_tool(const Bearing& bearing) {
  return !bearing.rule->has_conditions() &&
         std::ranges::all_of(provider_tool_names, [&bearing](std::string_view name) {
           return bearing.rule->covers_by_name({Act::Kind::provider_tool, std::string(name)}) ==
                  true;
         });
}

template <typename Test>
bool any_rule(std::initializer_list<const std::vector<Bearing>*> lists, Test test) {
  return std::ranges::any_of(lists, [&test](const std::vector<Bearing>* list) {
    return std::ranges::any_of(*list, [&test](const Bearing& one) { return test(*one.rule); });
  });
}

}  // namespace

// One request's weighing. Each act, and the request itself where no act speaks for it, is denied,
// asked about or allowed, in that order. The worst of those is the ruling.
class Docket::Weighing {
 public:
  Weighing(const Docket& docket, Contents& contents) : docket_(docket), contents_(contents) {}

  Result<Ruling> weigh(const Result<std::vector<Act>>& acts) {
    if (!is_frame()) {
      EGRET_ASSIGN(const Bearing* denying, first_covering(docket_.deny_, nullptr));
      if (denying != nullptr)
        return Ruling{.decision = {Verdict::deny, "deny_rule", denying->place}};
    }
    if (!acts) return acts.error();
    EGRET_ASSIGN(const Decision itself, decide_request());
    if (itself.reason != "no_rule") near_miss_ = {};
    Subjects spoken_for;
    for (const Act& act : *acts) {
      EGRET_ASSIGN(const auto decision, decide_act(act, itself));
      if (!decision) continue;
      spoken_for.add(act.subject());
      take(*decision, &act);
    }
    const auto is_silent = [&](Subject subject) {
      return docket_.governed_.has(subject) && !spoken_for.has(subject);
    };
    if (spoken_for.empty() || std::ranges::any_of(endpoint_subjects, is_silent))
      take(itself, nullptr);
    std::vector<const DeepRule*>& used = ruling_.decision.deep_rules;
    for (const auto& [rule, calls] : calls_)
      used.insert(used.end(), std::max<std::size_t>(calls, 1), rule);
    if (ruling_.decision.reason != "no_rule") return std::move(ruling_);
    if (near_miss_.unread) return *near_miss_.unread;
    if (near_miss_.unmet != nullptr) {
      ruling_.fails_condition = true;
      ruling_.detail = fmt::format(R"({}: it fails a condition of "{}")",
                                   ruling_.detail.empty() ? "no rule allows it" : ruling_.detail,
                                   near_miss_.unmet->label().text());
    }
    return std::move(ruling_);
  }

 private:
  // Why an `allow` rule that is about the request did not allow it.
  struct NearMiss {
    std::optional<Error> unread;
    const DeepRule* unmet = nullptr;
  };

  bool is_frame() const { return contents_.message().extent == Message::Body::frame; }
  bool is_logged() const { return contents_.message().extent == Message::Body::logged; }

  Result<bool> test_conditions(const DeepRule& rule) {
    const Message& message = contents_.message();
    if (!rule.query.hold_for_query(message.parameters)) return false;
    if (!rule.headers.empty()) {
      EGRET_ASSIGN(const http::Headers* headers, contents_.headers());
      if (!rule.headers.hold_for_headers(*headers)) return false;
    }
    if (rule.body.empty()) return true;
    if (message.query.method == "WEBSOCKET") return error("a WebSocket has no body");
    if (contents_.is_empty()) return rule.body.hold_for_json(nullptr);
    EGRET_ASSIGN(const Json* body, contents_.declared_json());
    return rule.body.hold_for_json(body);
  }

  // With no act, for the request as a whole.
  Result<bool> applies(const DeepRule& rule, const Act* act) {
    const auto by_name = act != nullptr                    ? rule.covers_by_name(*act)
                         : rule.effect == Effect::restrict ? rule.names.empty()
                                                           : can_carry(rule);
    if (by_name == false) return false;
    auto known = conditions_.find(&rule);
    if (known == conditions_.end()) known = conditions_.emplace(&rule, test_conditions(rule)).first;
    if (by_name || !known->second || !*known->second) return noted(rule, known->second);
    if (is_logged()) return Error{"the log does not keep a tool's arguments", ENODATA};
    return noted(rule, rule.covers(*act));
  }

  Result<bool> noted(const DeepRule& rule, Result<bool> holds) {
    if (holds && !*holds && rule.effect == Effect::grant) near_miss_.unmet = &rule;
    return holds;
  }

  // Whether an `allow` rule can speak for the request as a whole.
  bool can_carry(const DeepRule& rule) const {
    return docket_.is_governed_endpoint() ? rule.endpoint.has_value() && contents_.is_empty()
                                          : !rule.endpoint;
  }

  // What an `allow` rule cannot read matters only if no other rule allows the request.
  Result<const Bearing*> first_covering(const std::vector<Bearing>& rules, const Act* act) {
    const NearMiss earlier = near_miss_;
    const Bearing* first = nullptr;
    for (const Bearing& bearing : rules) {
      const auto covers = applies(*bearing.rule, act);
      if (!covers && bearing.rule->effect == Effect::restrict) return covers.error();
      if (!covers) near_miss_.unread = covers.error();
      if (!covers || !*covers) continue;
      note_use(*bearing.rule, act);
      if (first == nullptr) first = &bearing;
    }
    if (first != nullptr) near_miss_ = earlier;
    return first;
  }

  // For rates. A batch is no way round one, and a handshake does not spend a tool's.
  void note_use(const DeepRule& rule, const Act* act) {
    const bool is_named = act != nullptr && !act->comes_with_endpoint();
    if (!is_named && !rule.names.empty()) return;
    const bool is_call =
        is_named && (act->kind == Act::Kind::tool || act->kind == Act::Kind::mutation);
    calls_[&rule] += is_call ? 1 : 0;
  }

  Result<Decision> decide_request() {
    if (is_frame()) return Decision{Verdict::allow, ""};
    EGRET_ASSIGN(const Bearing* asking, first_covering(docket_.ask_, nullptr));
    if (asking != nullptr) return Decision{Verdict::ask, "ask_rule", asking->place};
    if (docket_.plain_.asks()) return docket_.plain_;
    EGRET_ASSIGN(const Bearing* allowing, first_covering(docket_.allow_, nullptr));
    if (docket_.plain_.allowed() && !docket_.is_governed_endpoint()) return docket_.plain_;
    return allowing != nullptr ? Decision{Verdict::allow, "", allowing->place} : docket_.unmatched_;
  }

  // Nothing for a model that no rule cares about.
  Result<std::optional<Decision>> decide_act(const Act& act, const Decision& itself) {
    EGRET_ASSIGN(const Bearing* denying, first_covering(docket_.deny_, &act));
    if (denying != nullptr) return Decision{Verdict::deny, "deny_rule", denying->place};
    EGRET_ASSIGN(const Bearing* asking, first_covering(docket_.ask_, &act));
    if (asking != nullptr) return Decision{Verdict::ask, "ask_rule", asking->place};
    if (itself.reason == "ask_rule") return itself;
    EGRET_ASSIGN(const Bearing* allowing, first_covering(docket_.allow_, &act));
    if (allowing != nullptr) return Decision{Verdict::allow, "", allowing->place};
    if (docket_.governed_.has(act.subject())) return docket_.unmatched_;
    if (act.kind == Act::Kind::model) return std::nullopt;
    return itself;
  }

  void take(const Decision& decision, const Act* act) {
    if (act != nullptr && !decision.reason.empty())
      ruling_.refused.push_back({act->kind, act->name});
    if (std::exchange(has_decision_, true) && !decision.is_stricter_than(ruling_.decision)) return;
    ruling_.decision = decision;
    ruling_.detail.clear();
    if (act == nullptr || decision.reason.empty()) return;
    ruling_.detail =
        decision.rule == nullptr
            ? fmt::format("no rule in the policy allows {}", act->phrase())
            : fmt::format(R"(the policy {} {}, by "{}")", decision.asks() ? "asks about" : "denies",
                          act->phrase(), decision.rule->text());
  }

  const Docket& docket_;
  Contents& contents_;
  std::map<const DeepRule*, Result<bool>> conditions_;
  std::map<const DeepRule*, std::size_t> calls_;  // Each rule that was used, and for how many.
  NearMiss near_miss_;
  Ruling ruling_;
  bool has_decision_ = false;
};

Docket::Docket(const Policy& policy, const Query& query, bool may_call_model)
    : policy_(policy),
      plain_(policy.decide_by_plain_rules(query)),
      unmatched_(policy.decide_by_mode(query)) {
  if (query.carriage != Carriage::http) return;
  deny_ = policy.deep_deny.about(query);
  ask_ = policy.deep_ask.about(query);
  allow_ = policy.deep_allow.about(query);
  for (const DeepRule* rule : policy.deep_allow.governing(query))
    governed_.add(rule->endpoint.value_or(Subject::model));
  take_stock(may_call_model);
}

Docket::Docket(const Policy& policy, std::string_view local_server)
    : policy_(policy),
      unmatched_(policy.decide_by_mode()),
      deny_(policy.deep_deny.about_local(local_server)),
      ask_(policy.deep_ask.about_local(local_server)),
      allow_(policy.deep_allow.about_local(local_server)) {
  if (policy.mode == Mode::defer && allow_.empty()) {
    plain_ = unmatched_;
  } else {
    governed_.add(Subject::mcp);
  }
  take_stock(false);
  subjects_.add(Subject::mcp);
}

void Docket::take_stock(bool may_call_model) {
  // A base policy that leaves the rest to projects still keeps what its own rules govern.
  if (policy_.mode == Mode::defer) {
    if (plain_.reason == "no_rule") plain_ = unmatched_;
    unmatched_ = {};
    may_call_model = false;
  }
  // A preset's rule that adds nothing here is no cause to read the request.
  if (plain_.allowed() && governed_.empty())
    std::erase_if(allow_, [](const Bearing& bearing) { return bearing.rule->endpoint; });
  subjects_ = governed_;
  for (const auto* rules : {&deny_, &ask_, &allow_}) {
    for (const Bearing& bearing : *rules) {
      if (rules != &allow_ || bearing.rule->endpoint) subjects_.add(bearing.rule->subjects());
    }
  }
  if (policy_.mode != Mode::defer) governed_.add(Subject::provider_tool);
  if (may_call_model && std::ranges::none_of(allow_, allows_every_provider_tool))
    subjects_.add(Subject::provider_tool);
}

bool Docket::is_governed_endpoint() const {
  return std::ranges::any_of(endpoint_subjects, [this](Subject one) { return governed_.has(one); });
}

bool Docket::tests_body() const {
  return any_rule({&deny_, &ask_, &allow_},
                  [](const DeepRule& rule) { return !rule.body.empty(); });
}

bool Docket::must_name_model() const { return subjects_.has(Subject::model); }

bool Docket::pins_tools() const {
  return any_rule({&allow_}, [](const DeepRule& rule) { return rule.pins; });
}

std::string Docket::terms() const {
  std::string text = fmt::format("{}{}", static_cast<int>(policy_.mode), must_name_model());
  for (const auto* rules : {&deny_, &ask_, &allow_}) {
    for (const Bearing& bearing : *rules) text += bearing.place->text() + "\n";
    text += "\n";
  }
  return text;
}

Ruling Docket::weigh(Contents& contents, const Result<std::vector<Act>>& acts) const {
  if (plain_.denied() && plain_.reason != "no_rule") return {.decision = plain_};
  auto ruling = Weighing(*this, contents).weigh(acts);
  if (ruling) return std::move(*ruling);

  Ruling unread{.decision = {Verdict::deny, "body_unreadable"},
                .detail = "a rule must read it, but " + ruling.error().message,
                .is_certain = ruling.error().code != ENODATA};
  const bool is_restricted = !deny_.empty() || !ask_.empty() || plain_.asks();
  if (policy_.mode == Mode::observe && !is_restricted) {
    unread.decision.verdict = Verdict::allow;
    unread.decision.is_observed = true;
  }
  return unread;
}

bool Docket::may_allow(const Act& act) const {
  const auto always_denies = [&act](const DeepRule& rule) {
    return !rule.has_conditions() && (rule.names.empty() || rule.covers_by_name(act) == true);
  };
  const auto may_cover = [&act](const DeepRule& rule) {
    return rule.covers_by_name(act) != false ||
           (rule.names.empty() && rule.effect != Effect::grant);
  };
  if (any_rule({&deny_}, always_denies)) return false;
  if (any_rule({&ask_, &allow_}, may_cover) || plain_.asks() || !unmatched_.denied()) return true;
  return !governed_.has(act.subject()) &&
         (plain_.allowed() || any_rule({&allow_}, [](const auto& rule) { return !rule.endpoint; }));
}

}  // namespace egret::policy
