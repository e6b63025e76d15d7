#include <algorithm>

#include "base/text.h"
#include "policy/deep/deep_rule.h"
#include "policy/lint/containment.h"
#include "policy/lint/lint.h"
#include "policy/shared_hosts.h"

namespace egret::policy {
namespace {

// Whom a wildcard lets in, or nothing if that is only one owner's hosts.
std::optional<std::string> strangers_in(const HostPattern& host) {
  if (host.exact() || host.text() == "*") return std::nullopt;
  const std::string_view domain = host.fixed_suffix();
  if (host.text() == "**") return "every host";
  if (domain.empty()) return "names under any suffix, which anyone can register";
  if (!is_shared_domain(domain)) return std::nullopt;
  return fmt::format("names under {}, which anyone can get", domain);
}

// These POSTs only ask.
bool is_known_read(const PathPattern& path) {
  return path.text().ends_with("/git-upload-pack") || contains(path.text(), "/-/npm/v1/security/");
}

class OpenRuleSearch {
 public:
  OpenRuleSearch(const Policy& policy, std::span<const Binding> credentials)
      : policy_(policy), credentials_(credentials) {}

  std::vector<Remark> run() {
    for (const Rule& rule : policy_.allow.rules()) {
      if (rule.preset().empty()) check(rule, true);
    }
    for (const auto& rule : policy_.deep_allow.rules()) {
      if (rule->label().preset().empty() && !rule->local_server) check_deep(*rule);
    }
    for (const Binding& credential : credentials_) {
      for (const Rule& rule : credential.hosts->rules()) {
        const auto strangers = strangers_in(rule.host());
        if (!strangers || !credential.is_sent) continue;
        remarks_.push_back({credential.position,
                            fmt::format("the real value of {} can be sent to {}; name its hosts",
                                        credential.name, *strangers)});
      }
    }
    return std::move(remarks_);
  }

 private:
  void check_deep(const DeepRule& rule) {
    if (!rule.endpoint) {
      for (const Rule& place : rule.places) {
        if (place.preset().empty()) check(place, true);
      }
      return;
    }
    const bool writes = rule.names.contains(Act::Kind::push) ||
                        rule.names.contains(Act::Kind::delete_ref) ||
                        rule.names.contains(Act::Kind::mutation);
    const auto is_for_writes = [](const Rule& place) {
      return place.covers_method("POST") && !is_known_read(place.path());
    };
    const auto place = std::ranges::find_if(rule.places, is_for_writes);
    check(place != rule.places.end() ? *place : rule.label(), writes);
  }

  void check(const Rule& rule, bool may_write) {
    if (const auto strangers = strangers_in(rule.host())) {
      const bool writes = may_write && !write_methods_of(rule).empty();
      remarks_.push_back(
          {rule.position(), fmt::format("`{}` allows {}{}; name the hosts", rule.text(), *strangers,
                                        writes ? ", so it can write to anyone's account" : "")});
    } else if (may_write) {
      check_writes(rule);
    }
  }

  // Those that can carry data, and that no other rule stops.
  std::vector<std::string_view> write_methods_of(const Rule& rule) const {
    std::vector<std::string_view> methods;
    for (const std::string_view method : {"POST", "PUT", "PATCH"}) {
      const bool is_open = rule.carriage() != Carriage::http || rule.covers_method(method);
      if (is_open && !is_known_read(rule.path()) &&
          overruling(policy_, Verdict::deny, rule, method) == nullptr &&
          overruling(policy_, Verdict::ask, rule, method) == nullptr) {
        methods.push_back(method);
      }
    }
    return methods;
  }

  void check_writes(const Rule& rule) {
    const Recipients recipients = recipients_of(rule);
    if (recipients == Recipients::named) return;
    for (const std::string_view method : write_methods_of(rule)) {
      const std::string remedy = recipients == Recipients::anyone
                                     ? "name the account in its path, or move the rule to `ask`"
                                     : remedy_for_other_keys(rule, method);
      if (remedy.empty()) continue;
      remarks_.push_back({rule.position(), fmt::format("`{}` can write to anyone's account; {}",
                                                       rule.text(), remedy)});
      return;
    }
  }

  // Empty if a request with someone else's key is refused there.
  std::string remedy_for_other_keys(const Rule& rule, std::string_view method) const {
    if (rule.carriage() != Carriage::http) return "allow the host with no tunnel";
    std::string remedy = "bind a credential to the host, so that other people's keys are refused";
    for (const Binding& credential : credentials_) {
      if (first_including(*credential.hosts, Effect::grant, rule, method) == nullptr) continue;
      if (!credential.allows_foreign) return "";
      remedy = fmt::format("remove `foreign: allow` from {}", credential.name);
    }
    return remedy;
  }

  const Policy& policy_;
  std::span<const Binding> credentials_;
  std::vector<Remark> remarks_;
};

bool is_let_out(const Policy& policy, const Rule& host) {
  const auto is_denied = [&policy](const Rule& rule) {
    return std::ranges::all_of(methods_named_by(rule), [&](const std::string& method) {
      return overruling(policy, Verdict::deny, rule, method) != nullptr;
    });
  };
  if (is_denied(host)) return false;
  if (policy.mode != Mode::enforce) return true;
  for (const RuleSet* rules :
       {&policy.allow, &policy.ask, &policy.deep_allow.places(), &policy.deep_ask.places()}) {
    for (const Rule& rule : rules->rules()) {
      if (may_overlap(rule, host) && !is_denied(rule)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Remark> find_open_rules(const Policy& policy, std::span<const Binding> credentials) {
  return OpenRuleSearch(policy, credentials).run();
}

std::vector<Remark> find_idle_credentials(const Policy& policy,
                                          std::span<const Binding> credentials) {
  std::vector<Remark> remarks;
  for (const Binding& credential : credentials) {
    const auto lets_out = [&policy](const Rule& host) { return is_let_out(policy, host); };
    if (std::ranges::any_of(credential.hosts->rules(), lets_out)) continue;
    remarks.push_back(
        {credential.position, fmt::format("no rule lets {} out, and its `hosts` allow nothing by "
                                          "themselves; allow one of them, or remove the credential",
                                          credential.name)});
  }
  return remarks;
}

}  // namespace egret::policy
