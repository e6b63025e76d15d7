#include "policy/deep/conditions.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/encoding.h"
#include "base/text.h"
#include "http/query.h"
#include "policy/deep/strict_json.h"

namespace egret::policy {
namespace {

std::optional<double> decimal_in(std::string_view text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, number);
  const bool looks_octal = text.size() > 1 && text[0] == '0' && is_digit(text[1]);
  if (failure != std::errc{} || stop != end || !std::isfinite(number) || looks_octal)
    return std::nullopt;
  return number;
}

// To a restriction, `05` and `5.0` are 5.
bool value_matches(std::string_view pattern, std::string_view value, Effect effect) {
  if (pattern_matches(pattern, value, effect)) return true;
  const auto wanted = effect == Effect::restrict ? decimal_in(pattern) : std::nullopt;
  if (!wanted) return false;
  value = trim(value);
  if (value.starts_with('+')) value.remove_prefix(1);
  while (value.size() > 1 && value[0] == '0' && is_digit(value[1])) value.remove_prefix(1);
  return decimal_in(value) == wanted;
}

// What cannot be placed for certain is outside for a grant, and inside for a restriction.
bool lies_under(std::string_view folder, std::string_view path, Effect effect) {
  const bool is_rooted = folder.starts_with('/');
  if (may_climb(path) || path.starts_with('/') != is_rooted || path.starts_with('~'))
    return effect == Effect::restrict;
  const auto parts_of = [effect](std::string_view text) {
    std::vector<std::string> parts;
    const std::string seen = effect == Effect::restrict ? to_lower(percent_decode(text)) : "";
    for (const auto part : split(effect == Effect::restrict ? seen : text, '/')) {
      if (!part.empty() && part != ".") parts.emplace_back(part);
    }
    return parts;
  };
  const auto outer = parts_of(folder);
  return std::ranges::mismatch(outer, parts_of(path)).in1 == outer.end();
}

// The values that one name turns out to have, and whether the condition holds for them.
class Tally {
 public:
  Tally(const Condition& condition, Effect effect) : condition_(condition), effect_(effect) {}

  void add_value(std::string_view value) { add(condition_.holds_for(value, effect_)); }
  // Some servers find a value within an object, or take one for a query.
  void add_structure() {
    add(!condition_.must_be_absent && (!condition_.tests_value() || effect_ == Effect::restrict));
  }
  void add_absence() { add(condition_.may_be_absent || condition_.must_be_absent); }

  bool holds() {
    if (passed_ + failed_ == 0) add_absence();
    return effect_ == Effect::grant ? failed_ == 0 : passed_ > 0;
  }

 private:
  void add(bool passes) { ++(passes ? passed_ : failed_); }

  const Condition& condition_;
  Effect effect_;
  std::size_t passed_ = 0;
  std::size_t failed_ = 0;
};

// A name as lenient servers read it: PHP and CGI make one of `-`, `.` and `_`, and `name[]` adds
// to a list.
std::string lenient_name(std::string_view name) {
  std::string plain = folded_key(trim(name));
  if (plain.ends_with(']')) {
    const auto open = plain.rfind('[');
    const bool is_index = open != std::string::npos &&
                          plain.find_first_not_of("0123456789", open + 1) == plain.size() - 1;
    if (is_index) plain.resize(open);
  }
  std::ranges::replace_if(
      plain, [](char c) { return c == '-' || c == '.' || c == ' '; }, '_');
  return plain;
}

// `\.` is a dot within a key.
std::vector<std::string> steps_of(std::string_view name) {
  std::vector<std::string> steps(1);
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '.') {
      steps.emplace_back();
    } else {
      steps.back() += name[name.substr(i).starts_with("\\.") ? ++i : i];
    }
  }
  return steps;
}

std::string scalar_text(const Json& value) {
  if (value.is_string()) return std::string(value.get_string());
  if (value.is_bool()) return value.get_bool() ? "true" : "false";
  if (value.is_int64()) return std::to_string(value.get_int64());
  if (value.is_uint64()) return std::to_string(value.get_uint64());
  return fmt::to_string(value.get_double());
}

Status tally_field(const Json* value, std::span<const std::string> steps, Tally& tally) {
  if (value == nullptr || value->is_null() || (value->is_array() && value->get_array().empty())) {
    tally.add_absence();
  } else if (value->is_array()) {
    for (const Json& item : value->get_array()) EGRET_TRY(tally_field(&item, steps, tally));
  } else if (!steps.empty()) {
    EGRET_ASSIGN(const Json* member, strict_member(*value, steps.front()));
    return tally_field(member, steps.subspan(1), tally);
  } else if (value->is_object()) {
    tally.add_structure();
  } else {
    tally.add_value(scalar_text(*value));
  }
  return {};
}

Result<std::vector<std::string>> read_value_patterns(const config::Node& node) {
  EGRET_ASSIGN(auto patterns, node.texts());
  if (node.present() && patterns.empty()) return node.error("the list is empty; name some values");
  return patterns;
}

Result<std::optional<double>> read_bound(const config::Node& node) {
  if (!node.present()) return std::nullopt;
  EGRET_ASSIGN(const std::string text, node.text());
  if (const auto number = decimal_in(trim(text))) return number;
  return node.error("expected a number, such as 100");
}

Result<Condition> read_condition(const config::Entry& entry) {
  const config::Node& node = entry.value;
  Condition condition{.name = entry.name};
  EGRET_ASSIGN(const auto tests, node.is_map() ? node.entries() : std::vector<config::Entry>());
  if (!node.present() || (node.is_map() && tests.empty())) {
    return entry.key.error(
        "say what this must be, such as a value, a list of values, or {present: false}");
  }
  if (!node.is_map()) {
    EGRET_ASSIGN(condition.is, read_value_patterns(node));
    return condition;
  }
  if (const Status known =
          node.expect_keys({"is", "not", "under", "min", "max", "optional", "present"});
      !known) {
    return error("{} (a field within a field is named with a dot, as in {}.name)",
                 known.error().message, printable(entry.name));
  }
  EGRET_ASSIGN(condition.is, read_value_patterns(node["is"]));
  EGRET_ASSIGN(condition.is_not, read_value_patterns(node["not"]));
  EGRET_ASSIGN(condition.under, read_value_patterns(node["under"]));
  for (const std::string& folder : condition.under) {
    if (may_climb(folder) || contains(folder, "*") || folder.starts_with('~'))
      return node["under"].error(R"("under" takes a folder, with no *, ~ or ..)");
  }
  EGRET_ASSIGN(condition.min, read_bound(node["min"]));
  EGRET_ASSIGN(condition.max, read_bound(node["max"]));
  if (node["optional"].present()) {
    EGRET_ASSIGN(condition.may_be_absent, node["optional"].boolean());
  }
  if (node["present"].present()) {
    EGRET_ASSIGN(const bool present, node["present"].boolean());
    if (tests.size() > 1) return node.error(R"("present" takes no other test beside it)");
    condition.must_be_absent = !present;
  } else if (!condition.tests_value()) {
    return node.error("this tests nothing; add one of is, not, under, min and max");
  }
  return condition;
}

}  // namespace

bool pattern_matches(std::string_view pattern, std::string_view text, Effect effect) {
  if (glob_matches(pattern, text)) return true;
  return effect == Effect::restrict &&
         glob_matches(folded_key(trim(pattern)), folded_key(trim(text)));
}

bool may_climb(std::string_view path) {
  const std::string decoded = percent_decode(percent_decode(path));
  const auto climbs = [](std::string_view part) {
    return trim(part.substr(0, part.find_first_of(";?#"))) == "..";
  };
  return contains(decoded, "\\") || std::ranges::any_of(decoded, is_control) ||
         std::ranges::any_of(split(decoded, '/'), climbs);
}

bool Condition::tests_value() const {
  return !is.empty() || !is_not.empty() || !under.empty() || min || max;
}

bool Condition::holds_for(std::string_view value, Effect effect) const {
  if (must_be_absent) return false;
  const Effect opposite = effect == Effect::grant ? Effect::restrict : Effect::grant;
  const auto is_wanted = [&](const auto& one) { return value_matches(one, value, effect); };
  const auto is_barred = [&](const auto& one) { return value_matches(one, value, opposite); };
  const auto holds_it = [&](const auto& folder) { return lies_under(folder, value, effect); };
  if (!is.empty() && std::ranges::none_of(is, is_wanted)) return false;
  if (std::ranges::any_of(is_not, is_barred)) return false;
  if (!under.empty() && std::ranges::none_of(under, holds_it)) return false;
  if (!min && !max) return true;
  const auto number = decimal_in(value);
  if (!number) return effect == Effect::restrict;
  return *number >= min.value_or(*number) && *number <= max.value_or(*number);
}

Result<Conditions> Conditions::read(const config::Node& node, Effect effect) {
  Conditions conditions;
  conditions.effect_ = effect;
  EGRET_ASSIGN(const auto entries, node.entries());
  for (const config::Entry& entry : entries) {
    EGRET_ASSIGN(Condition condition, read_condition(entry));
    conditions.all_.push_back(std::move(condition));
  }
  return conditions;
}

// A value under a name that only some servers would take for this one may also be absent.
bool Conditions::hold_for_query(std::string_view parameters) const {
  if (empty()) return true;
  const auto given = http::parameters_of(parameters);
  return std::ranges::all_of(all_, [&](const Condition& condition) {
    Tally tally(condition, effect_);
    const std::string wanted = lenient_name(condition.name);
    bool is_certain = false;
    for (const http::Parameter& parameter : given) {
      if (lenient_name(parameter.name) != wanted) continue;
      is_certain |= parameter.certain && parameter.name == condition.name;
      tally.add_value(form_decode(parameter.value));
      if (parameter.certain) {  // Most servers do not end a value at `;`.
        const std::string_view rest(parameter.value.data(), parameters.data() + parameters.size());
        tally.add_value(form_decode(rest.substr(0, rest.find('&'))));
      }
      if (contains(parameter.value, "+") && effect_ == Effect::restrict)
        tally.add_value(percent_decode(parameter.value));
    }
    if (!is_certain) tally.add_absence();
    return tally.holds();
  });
}

bool Conditions::hold_for_headers(const http::Headers& headers) const {
  return std::ranges::all_of(all_, [&](const Condition& condition) {
    Tally tally(condition, effect_);
    const std::string wanted = lenient_name(condition.name);
    for (const http::Field field : headers) {
      if (lenient_name(field.name) != wanted) continue;
      tally.add_value(field.value);
      // A list may be read whole or item by item. Only a grant of that very text settles which.
      if (std::ranges::count(condition.is, field.value) > 0) continue;
      for (const std::string_view item : split(field.value, ',')) tally.add_value(trim(item));
    }
    if (!headers.find(condition.name)) tally.add_absence();
    return tally.holds();
  });
}

Result<bool> Conditions::hold_for_json(const Json* value) const {
  for (const Condition& condition : all_) {
    Tally tally(condition, effect_);
    EGRET_TRY(tally_field(value, steps_of(condition.name), tally));
    if (!tally.holds()) return false;
  }
  return true;
}

}  // namespace egret::policy
