// What a rule asks of query parameters, headers, or the fields of JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"
#include "http/headers.h"
#include "policy/effect.h"

namespace boost::json {
class value;
}  // namespace boost::json

namespace egret::policy {

// Whether `pattern`, in which `*` is any text, matches. A restriction matches in any letter case,
// and whatever spaces surround the text.
bool pattern_matches(std::string_view pattern, std::string_view text, Effect effect);

// Whether a server might take this path or URI for one in another folder than it starts with.
bool may_climb(std::string_view path);

// What is asked of the value that has one name.
struct Condition {
  std::string name;
  std::vector<std::string> is;      // One of these must match,
  std::vector<std::string> is_not;  // and none of these.
  std::vector<std::string> under;
  std::optional<double> min;
  std::optional<double> max;
  bool may_be_absent = false;
  bool must_be_absent = false;

  bool tests_value() const;
  bool holds_for(std::string_view value, Effect effect) const;
};

// All of them must hold. Where a name has several values, a grant needs each to pass, and a
// restriction needs one.
class Conditions {
 public:
  // `node` maps names to what is asked of them.
  static Result<Conditions> read(const config::Node& node, Effect effect);

  bool empty() const { return all_.empty(); }
  const std::vector<Condition>& all() const { return all_; }

  bool hold_for_query(std::string_view parameters) const;
  bool hold_for_headers(const http::Headers& headers) const;

  // A name is a path with dots, which passes through lists. Null has no fields.
  Result<bool> hold_for_json(const boost::json::value* value) const;

 private:
  Effect effect_ = Effect::grant;
  std::vector<Condition> all_;
};

}  // namespace egret::policy
