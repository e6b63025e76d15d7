// Reads the policy's `credentials` section. This is where people paste keys by mistake, so an error
// points at a position and repeats only text that is known to be harmless.
#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/text.h"
#include "http/headers.h"
#include "policy/preset.h"
#include "vault/delivery.h"
#include "vault/name.h"
#include "vault/spec.h"
#include "vault/type_reader.h"

namespace egret::vault {
namespace {

using config::Node;

constexpr auto auth_headers = std::to_array<std::string_view>(
    {"authorization", "x-api-key", "api-key", "x-goog-api-key", "x-auth-token", "private-token"});

// These frame a message or steer it, and are read or dropped on the way to the origin.
constexpr auto transport_headers = std::to_array<std::string_view>(
    {"host", "content-length", "content-encoding", "transfer-encoding", "connection", "keep-alive",
     "te", "trailer", "upgrade", "expect", "via", "forwarded", "x-forwarded-for",
     "x-forwarded-host", "x-forwarded-proto", "proxy-connection", "proxy-authorization"});

constexpr auto value_keys =
    std::to_array<std::string_view>({"value", "secret", "token", "key", "password"});

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::any_of(words.begin(), words.end(),
                     [word](std::string_view other) { return iequals(word, other); });
}

// What follows `label` in `text`, if it starts so.
std::optional<std::string_view> after_label(std::string_view text, std::string_view label) {
  if (!istarts_with(text, label)) return std::nullopt;
  return trim(text.substr(label.size()));
}

Error value_in_policy(const Node& node, std::string_view name) {
  return node.error(fmt::format(
      "a credential's value does not belong in the policy, which the agent can read; store it "
      "with `egret vault add {0}`, and write `{0}: {{hosts: [api.example.com]}}`",
      name));
}

Status check_credential_keys(const config::Entry& credential) {
  if (credential.value.is_scalar()) return value_in_policy(credential.value, credential.name);
  if (credential.value.is_list()) {
    return credential.value.error(fmt::format(
        "a credential is a map; write `{}: {{hosts: [api.example.com]}}`", credential.name));
  }
  EGRET_ASSIGN(const auto entries, credential.value.entries());
  for (const auto& entry : entries) {
    if (is_among(entry.name, value_keys) || resembles_secret(entry.name)) {
      return value_in_policy(entry.key, credential.name);
    }
  }
  return {};
}

Result<policy::RuleSet> read_host_item(const Node& item) {
  auto rules = policy::RuleSet::read(item, policy::Effect::grant);
  if (rules || !item.is_scalar()) return rules;
  EGRET_ASSIGN(const std::string text, item.text());
  if (!resembles_secret(text) && !contains(text, "@")) return rules;
  return item.error("this is not a rule, and may hold a secret; write one like api.example.com");
}

Result<policy::RuleSet> read_credential_hosts(const config::Entry& credential, const Node& list) {
  EGRET_ASSIGN(const auto items, list.items());
  if (items.empty()) {
    return credential.key.error(fmt::format(
        "credential {} needs the hosts that may receive it; add `hosts: [api.example.com]`",
        credential.name));
  }
  policy::RuleSet hosts(policy::Effect::grant);
  for (const Node& item : items) {
    EGRET_ASSIGN(const auto rules, read_host_item(item));
    for (const auto& rule : rules.rules()) {
      if (rule.text().starts_with("http://") || contains(rule.text(), " http://")) {
        return item.error("a credential is sent only over verified TLS; remove http://");
      }
      hosts.add(rule);
    }
  }
  return hosts;
}

Status add_header_place(const Node& node, std::string_view name, CredentialSpec& spec) {
  if (!http::is_token(name)) {
    return node.error("this is not a header's name; write one like header:Authorization");
  }
  if (is_among(name, transport_headers)) {
    return node.error(fmt::format(
        "{} frames or routes a request, and cannot carry a credential; name another header", name));
  }
  if (std::ranges::count(spec.headers, to_lower(name)) == 0) spec.headers.push_back(to_lower(name));
  return {};
}

bool fits_in_a_url(std::string_view text, std::string_view forbidden) {
  const auto fits = [forbidden](char c) {
    return c > ' ' && c <= '~' && !contains(forbidden, {&c, 1});
  };
  return std::ranges::all_of(text, fits);
}

Status add_path_place(const Node& node, std::string_view pattern, CredentialSpec& spec) {
  if (spec.is_minted()) return node.error("a `path:` place is for `type: token` alone");
  const auto gap = std::min(pattern.find("{}"), pattern.size());
  const PathPlace place{std::string(pattern.substr(0, gap)),
                        std::string(pattern.substr(std::min(gap + 2, pattern.size())))};
  if (gap == pattern.size() || !pattern.starts_with('/') ||
      !fits_in_a_url(place.before + place.after, "{}?#%*")) {
    return node.error(R"(write how the path starts, with {} for the phantom, like "path:/bot{}/")");
  }
  spec.paths.push_back(place);
  return {};
}

Status add_place(const Node& node, CredentialSpec& spec) {
  constexpr std::string_view example =
      R"(write header:NAME, query:NAME, form:NAME or "path:/bot{}/")";
  if (!node.is_scalar()) {
    return node.error(fmt::format("a place is one word; {}, with no space", example));
  }
  EGRET_ASSIGN(const std::string text, node.text());
  if (const auto name = after_label(text, "header:")) return add_header_place(node, *name, spec);
  if (const auto pattern = after_label(text, "path:")) return add_path_place(node, *pattern, spec);
  for (const auto& [label, names] : {std::pair{"query:", &spec.queries}, {"form:", &spec.forms}}) {
    const auto name = after_label(text, label);
    if (!name || name->empty() || !fits_in_a_url(*name, "&;=#%")) continue;
    names->emplace_back(*name);
    return {};
  }
  return node.error(fmt::format("this is not a place for a credential; {}", example));
}

Status read_places(const Node& node, CredentialSpec& spec) {
  if (spec.type == Type::aws_sigv4) return {};
  if (!node.present()) spec.headers.assign(auth_headers.begin(), auth_headers.end());
  EGRET_ASSIGN(const auto items, node.items());
  if (node.present() && items.empty())
    return node.error("`in` lists no place; remove it to use the auth headers");
  for (const Node& item : items) EGRET_TRY(add_place(item, spec));
  return {};
}

// With no `preset` key, one that has no name and gives no defaults.
Result<policy::Preset> read_credential_preset(const Node& node) {
  if (!node.present()) return policy::Preset{};
  EGRET_ASSIGN(const std::string name, node.text());
  if (resembles_secret(name)) return node.error("this is not a preset's name, and may be a secret");
  auto preset = policy::Preset::named(trim(name));
  if (!preset) return node.error(preset.error().message);
  if (!preset->credential.present()) {
    return node.error(fmt::format(
        "preset {} has no credential of its own; list the registry under `hosts` instead",
        preset->name));
  }
  return preset;
}

Result<CredentialSpec> read_credential(const config::Entry& entry) {
  if (const Status valid = check_name(entry.name); !valid) {
    return entry.key.error("this cannot name a credential: " + valid.error().message);
  }
  if (is_reserved_name(entry.name)) {
    return entry.key.error(fmt::format(
        "the sandbox needs the variable {} for itself; give the credential another name",
        entry.name));
  }
  EGRET_TRY(check_credential_keys(entry));
  CredentialSpec spec{.name = entry.name};
  EGRET_TRY(read_type(entry.value, spec));

  EGRET_ASSIGN(const policy::Preset preset, read_credential_preset(entry.value["preset"]));
  const auto own_or_preset = [&](std::string_view key) {
    return entry.value[key].present() || preset.name.empty() ? entry.value[key]
                                                             : preset.credential[key];
  };

  spec.preset = preset.name;
  EGRET_ASSIGN(spec.hosts, read_credential_hosts(entry, own_or_preset("hosts")));
  EGRET_TRY(read_places(own_or_preset("in"), spec));
  EGRET_ASSIGN(const auto key_queries, preset.credential["key_queries"].texts());
  spec.key_queries.insert(spec.key_queries.end(), key_queries.begin(), key_queries.end());
  if (const Node foreign = entry.value["foreign"]; !foreign.is_blank()) {
    EGRET_ASSIGN(const std::string_view word, foreign.one_of({"deny", "allow"}));
    spec.allows_foreign = word == "allow";
  }
  return spec;
}

}  // namespace

bool is_auth_header(std::string_view name) { return is_among(name, auth_headers); }

Result<std::vector<CredentialSpec>> read_credentials(const config::Node& node) {
  if (node.present() && !node.is_map()) {
    return node.error(
        "`credentials` is a map from names to settings; write "
        "`GITHUB_TOKEN: {hosts: [api.github.com]}` under it");
  }
  EGRET_ASSIGN(const auto entries, node.entries());
  std::vector<CredentialSpec> specs;
  for (const auto& entry : entries) {
    EGRET_ASSIGN(CredentialSpec spec, read_credential(entry));
    specs.push_back(std::move(spec));
  }
  EGRET_TRY(read_delivery(entries, specs));
  return specs;
}

}  // namespace egret::vault
