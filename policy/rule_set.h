#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text_map.h"
#include "policy/path_index.h"
#include "policy/rule.h"

namespace egret::policy {

// Rules of one effect, indexed by host and path so that a match costs the same among ten or ten
// thousand. Safe to share between threads once built.
class RuleSet {
 public:
  explicit RuleSet(Effect effect) : effect_(effect) {}

  // Reads a list of rules.
  static Result<RuleSet> read(const config::Node& node, Effect effect);

  // For an item of a list whose rules let nothing through.
  static Status refuse_rate_and_record(const config::Node& item);

  void add(Rule rule);
  const std::vector<Rule>& rules() const { return rules_; }

  // A rule that matches, or null. To grant, every reading of the path must match some rule; to
  // restrict, one reading is enough. A path with too many readings to check is granted only by a
  // rule for every path, and restricted by any. Allocates nothing for a plain path.
  const Rule* match(const Query& query) const;

  // The place in rules() of each that matches an HTTP request by itself, in rising order.
  std::vector<std::size_t> match_all(const Query& query) const;

  // Whether any rule is about this destination, whatever its methods and paths.
  bool covers(const Destination& destination) const;

  // Whether any rule is about this host, whatever its scheme and port too.
  bool names(const Host& host) const;

  // The ports that rules name for `host`.
  std::vector<std::uint16_t> ports_for(const Host& host) const;

 private:
  // The rules whose hosts have one fixed suffix, as places in rules_.
  struct Group {
    std::vector<std::size_t> all;
    PathIndex by_path;
  };

  // The first rule that `search` gives from a group that may be about `host`, most specific first.
  template <typename Search>
  const Rule* find_in_groups(const Host& host, Search search) const;

  // The first rule that passes `test`, among all about `host`, or those that `reading` may match.
  template <typename Test>
  const Rule* find(const Host& host, Test test) const;
  template <typename Test>
  const Rule* find(const Host& host, std::string_view reading, Test test) const;

  const Rule* match_tunnel(const Query& query) const;
  const Rule* match_reading(const Query& query, std::string_view reading) const;

  Effect effect_;
  std::vector<Rule> rules_;
  TextMap<Group> by_suffix_;
};

}  // namespace egret::policy
