#include "policy/draft/routes.h"

#include <algorithm>

#include "config/spelling.h"
#include "policy/lint/containment.h"
#include "policy/path_readings.h"

namespace egret::policy {
namespace {

struct DraftRoute {
  std::string method;
  std::string target;
  Support support;
};

// Takes out each route that a wider one covers.
void absorb_covered(std::vector<DraftRoute>& routes, std::size_t& dropped) {
  RuleSet rules(Effect::grant);
  std::vector<DraftRoute> valid;
  for (DraftRoute& route : routes) {
    auto rule = Rule::parse(route.method + " " + route.target, Effect::grant);
    if (!rule) {
      dropped += route.support.calls;
      continue;
    }
    rules.add(std::move(*rule));
    valid.push_back(std::move(route));
  }
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const Rule& rule = rules.rules()[i];
    if (!is_plain_path(rule.path().text())) continue;
    for (const std::size_t wider : rules.match_all(Witness(rule, valid[i].method).query())) {
      if (wider == i || valid[wider].support.calls == 0 ||
          !includes(rules.rules()[wider], Effect::grant, rule, valid[i].method)) {
        continue;
      }
      valid[wider].support.add(std::exchange(valid[i].support, {}));
      break;
    }
  }
  std::erase_if(valid, [](const DraftRoute& route) { return route.support.calls == 0; });
  routes = std::move(valid);
}

std::vector<DraftItem> items_for_routes(const std::vector<DraftRoute>& routes) {
  std::map<std::pair<std::string, bool>, std::pair<Methods, Support>> by_target;
  for (const DraftRoute& route : routes) {
    auto& [methods, support] = by_target[{route.target, !is_read_method(route.method)}];
    static_cast<void>(methods.add(route.method));  // It has been parsed once already.
    support.add(route.support);
  }
  std::vector<DraftItem> items;
  items.reserve(by_target.size());
  for (const auto& [key, value] : by_target) {
    const std::string rule = fmt::format("{} {}", value.first.text(), key.first);
    items.push_back({{config::quoted_if_needed(rule)}, key.second, value.second});
  }
  return items;
}

}  // namespace

bool Routes::add(const std::string& origin, std::string_view method, PathShape shape,
                 const Support& support) {
  const std::pair<std::string, std::string> key(origin, method == "HEAD" ? "GET" : method);
  if (size_ == max_shapes && !is_full_) {
    condense();
    is_full_ = size_ > max_shapes / 2;
  }
  if (size_ == max_shapes && (!shapes_.contains(key) || !shapes_[key].contains(shape)))
    return false;
  const auto [entry, is_new] = shapes_[key].try_emplace(std::move(shape));
  entry->second.add(support);
  size_ += is_new ? 1 : 0;
  return true;
}

void Routes::condense() {
  size_ = 0;
  for (auto& [key, shapes] : shapes_) {
    if (is_read_method(key.second)) shapes = condensed(std::move(shapes));
    size_ += shapes.size();
  }
}

std::vector<DraftItem> Routes::take_items(std::size_t most, std::size_t& dropped) {
  condense();
  std::vector<DraftRoute> routes;
  for (const auto& [key, shapes] : std::exchange(shapes_, {})) {
    for (const auto& [shape, support] : shapes)
      routes.push_back({key.second, rule_target(key.first, pattern_of(shape)), support});
  }
  std::ranges::stable_sort(routes, std::greater(),
                           [](const DraftRoute& route) { return route.support.calls; });
  for (; routes.size() > most; routes.pop_back()) dropped += routes.back().support.calls;
  absorb_covered(routes, dropped);
  return items_for_routes(routes);
}

}  // namespace egret::policy
