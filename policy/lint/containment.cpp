#include "policy/lint/containment.h"

#include <algorithm>

#include "base/text.h"
#include "policy/wildcard.h"

namespace egret::policy {
namespace {

constexpr std::string_view many_pieces = "**";

// Takes `inner` for plain text, in which a wildcard is matched only by one at least as wide.
bool pieces_include(std::string_view outer, std::string_view inner, char separator) {
  return wildcard_matches(Pieces(outer, separator), Pieces(inner, separator), many_pieces,
                          [](std::string_view wanted, std::string_view piece) {
                            return piece != many_pieces && glob_matches(wanted, piece);
                          });
}

// In a host `**` is at least one label.
std::string labels_of_pattern(const HostPattern& host) {
  auto labels = split(host.text(), '.');
  std::ranges::replace(labels, many_pieces, std::string_view("*.**"));
  return fmt::to_string(fmt::join(labels, "."));
}

bool host_includes(const HostPattern& outer, const HostPattern& inner) {
  if (inner.exact()) return outer.matches(*inner.exact());
  return pieces_include(labels_of_pattern(outer), labels_of_pattern(inner), '.');
}

bool path_includes(const PathPattern& outer, Effect effect, const PathPattern& inner) {
  if (outer.any() || inner.any()) return outer.any();
  if (effect == Effect::grant) return pieces_include(outer.text(), inner.text(), '/');
  const auto folded = [](const std::string& path) {
    return to_lower(path.ends_with('/') ? path.substr(0, path.size() - 1) : path);
  };
  return pieces_include(folded(outer.text()), folded(inner.text()), '/');
}

bool paths_may_overlap(const PathPattern& one, const PathPattern& other) {
  if (one.any() || other.any()) return true;
  const std::string left = to_lower(one.text());
  const std::string right = to_lower(other.text());
  Pieces ours(left, '/');
  Pieces theirs(right, '/');
  for (; !ours.done() && !theirs.done(); ours.advance(), theirs.advance()) {
    const std::string_view a = ours.current();
    const std::string_view b = theirs.current();
    if (a == many_pieces || b == many_pieces || contains(a, "%") || contains(b, "%")) return true;
    if (!glob_matches(a, b) && !glob_matches(b, a) && !(contains(a, "*") && contains(b, "*")))
      return false;
  }
  const Pieces& rest = ours.done() ? theirs : ours;
  return rest.done() || rest.current() == many_pieces;
}

std::string with_wildcards_filled(std::string_view pattern) {
  std::string text(pattern);
  std::ranges::replace(text, '*', 'x');
  return text;
}

}  // namespace

std::vector<std::string> methods_named_by(const Rule& rule) {
  const std::string names = rule.methods().text();
  const auto each = split(names, ',');
  return {each.begin(), each.end()};
}

bool includes(const Rule& outer, Effect effect, const Rule& inner, std::string_view method) {
  return outer.carriage() == Carriage::http &&
         (method.empty() ? outer.methods().any() : outer.covers_method(method)) &&
         (!outer.scheme() || outer.scheme() == inner.scheme()) &&
         (!outer.port() || outer.port() == inner.port()) &&
         host_includes(outer.host(), inner.host()) &&
         path_includes(outer.path(), effect, inner.path());
}

bool may_overlap(const Rule& one, const Rule& other) {
  const auto shares_method = [](const Rule& naming, const Rule& covering) {
    return std::ranges::any_of(methods_named_by(naming), [&covering](const std::string& method) {
      return method.empty() || covering.covers_method(method);
    });
  };
  return (!one.scheme() || !other.scheme() || one.scheme() == other.scheme()) &&
         (!one.port() || !other.port() || one.port() == other.port()) &&
         one.host().overlaps(other.host()) &&
         (shares_method(one, other) || shares_method(other, one)) &&
         paths_may_overlap(one.path(), other.path());
}

Witness::Witness(const Rule& rule, std::string_view method)
    : method_(method.empty() ? "GET" : method),
      path_(rule.path().any() ? "/" : with_wildcards_filled(rule.path().text())),
      carriage_(rule.carriage()) {
  destination_.scheme = rule.scheme().value_or(Scheme::https);
  destination_.port = rule.port().value_or(default_port(destination_.scheme));
  if (rule.host().exact()) {
    destination_.host = *rule.host().exact();
  } else if (const auto host = Host::parse(with_wildcards_filled(rule.host().text()))) {
    destination_.host = *host;
  }
}

const Rule* first_including(const RuleSet& rules, Effect effect, const Rule& inner,
                            std::string_view method) {
  const Witness witness(inner, method);
  for (const std::size_t index : rules.match_all(witness.query())) {
    const Rule& outer = rules.rules()[index];
    if (&outer != &inner && includes(outer, effect, inner, method)) return &outer;
  }
  return nullptr;
}

}  // namespace egret::policy
