#include "policy/mirror.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "config/secret_shapes.h"

namespace egret::policy {
namespace {

Result<Destination> mirror_destination(Scheme scheme, std::string_view authority) {
  const auto parts = AuthorityText::split(authority);
  const auto host = parts ? Host::parse_typed(parts->host) : parts.error();
  if (!host) return error("the URL has no valid host and port");
  return Destination{scheme, *host, parts->port.value_or(default_port(scheme))};
}

Result<std::string> mirror_path(std::string_view typed, const Host& host) {
  while (typed.ends_with('/')) typed.remove_suffix(1);
  // A `/` in a password ends the host early, and leaves the rest of the password in the path.
  if (contains(typed, "@") && !contains(host.text(), ".")) {
    return error("the URL has an @ after a /; write a / in a password as %2F");
  }
  if (config::kind_of_secret(typed)) return error("the URL's path seems to hold a token");
  std::string path = escaped_as_on_the_wire(typed);
  if (path.find_first_of("*\"'\\<>") != std::string::npos || !PathPattern::parse(path + "/**")) {
    return error("the URL's path has a wildcard, a quote or a dot segment; write it plainly");
  }
  return path;
}

bool is_named_by(std::span<const Rule> rules, const Mirror& mirror) {
  return std::ranges::any_of(rules, [&mirror](const Rule& rule) {
    return rule.covers(mirror.destination) &&
           (rule.path().any() || rule.path().text().starts_with(mirror.path + "/"));
  });
}

void allow_once(Policy& policy, const Rule& rule) {
  if (std::ranges::count(policy.allow.rules(), rule.text(), &Rule::text) == 0) {
    policy.allow.add(rule);
  }
}

Status add_mirror(Policy& policy, const Preset& preset, const Mirror& mirror) {
  for (const std::string& pattern : preset.mirror_rules) {
    const auto path = pattern.find('/');
    const std::string text = pattern.substr(0, path) + mirror.url() + pattern.substr(path);
    EGRET_ASSIGN(const Rule rule, Rule::parse(text, Effect::grant));
    allow_once(policy, rule.from_preset(preset.name, preset.position));
  }
  const Destination& destination = mirror.destination;
  if (mirror.loopback) {
    policy.upstream.hosts[destination.host.text()].emplace(
        destination.port, Endpoint{*mirror.loopback, destination.port});
  } else if (mirror.configured) {
    policy.upstream.mirrors.push_back(destination);
  }
  return {};
}

}  // namespace

Result<Mirror> Mirror::parse(std::string_view url) {
  const bool plain = istarts_with(url, "http://");
  if (!plain && !istarts_with(url, "https://"))
    return error(
        "the URL must start with https:// or http://, with no quote or odd space before it");
  url.remove_prefix(url.find("//") + 2);

  auto authority = url.substr(0, url.find('/'));
  auto path = url.substr(authority.size());
  const bool had_credentials = contains(authority, "@") || contains(url, "?");
  authority.remove_prefix(authority.rfind('@') + 1);
  authority = authority.substr(0, authority.find_first_of("?#"));
  path = path.substr(0, path.find_first_of("?#"));
  if (contains(authority, "$") || contains(path, "$")) {
    return error("the URL needs a variable that is not set, or that holds a secret");
  }

  Mirror mirror{.had_credentials = had_credentials};
  EGRET_ASSIGN(mirror.destination,
               mirror_destination(plain ? Scheme::http : Scheme::https, authority));
  Host& host = mirror.destination.host;
  EGRET_ASSIGN(mirror.path, mirror_path(path, host));
  if (!host.is_loopback()) return mirror;

  if (!plain) {
    return error(
        "a mirror on this machine's loopback has another name in the sandbox, which its "
        "certificate lacks; use http://, or a name other than localhost");
  }
  mirror.loopback = host.address().value_or(IpAddress::loopback());
  EGRET_ASSIGN(host, Host::parse(loopback_mirror_name));
  return mirror;
}

Mirror Mirror::below(std::string_view name) const {
  Mirror longer = *this;
  for (const auto segment : split(name, '/')) {
    if (!segment.empty()) longer.path += "/" + percent_encode(segment);
  }
  return longer;
}

Mirror Mirror::above(std::initializer_list<std::string_view> names) const {
  Mirror shorter = *this;
  const auto last = path.rfind('/');
  if (last != std::string::npos && std::ranges::count(names, path.substr(last + 1)) > 0) {
    shorter.path.erase(last);
  }
  return shorter;
}

Status add_mirrors(Policy& policy, const Preset& preset, std::span<const Mirror> mirrors,
                   bool replace_public) {
  for (const Mirror& mirror : mirrors) {
    if (is_named_by(preset.public_rules, mirror)) {
      replace_public = false;
    } else if (!is_named_by(preset.rules, mirror)) {
      EGRET_TRY(add_mirror(policy, preset, mirror));
    }
  }
  if (replace_public) return {};
  for (const Rule& rule : preset.public_rules) allow_once(policy, rule);
  return {};
}

}  // namespace egret::policy
