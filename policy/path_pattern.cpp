#include "policy/path_pattern.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "policy/path_readings.h"
#include "policy/wildcard.h"

namespace egret::policy {
namespace {

// In a form, a wildcard is a byte that no pattern may hold, so that decoding cannot make one.
constexpr char any_text = '\x01';
constexpr std::string_view any_segments = "\x01\x01";

// A form is kept for each reading of each rule, so a rule gets fewer than a request does.
constexpr std::size_t max_pattern_readings = 16;

Status check_wildcards(std::string_view text) {
  if (text.find('}', text.find('{')) != std::string_view::npos) {
    return error("braces mean nothing in a path; write * for {{name}}, or %7B for a real brace");
  }
  for (const auto segment : split(text, '/')) {
    if (segment != "**" && contains(segment, "**")) {
      return error("** stands for whole segments of a path, as in /a/**/b; use * within one");
    }
  }
  return {};
}

Status check_readings(const std::optional<std::vector<std::string>>& readings) {
  if (!readings || readings->size() > max_pattern_readings) {
    return error("this path can be read in too many ways; write it without escapes");
  }
  for (const auto& reading : *readings) {
    if (has_dot_segment(reading))
      return error("a rule's path cannot hold . or ..; write it in full");
    if (std::any_of(reading.begin(), reading.end(), is_control)) {
      return error("a rule's path cannot hold a control character");
    }
  }
  return {};
}

bool form_matches(std::string_view form, std::string_view path, bool any_case) {
  const auto same_byte = [any_case](char wanted, char c) {
    return wanted == c || (any_case && to_lower(wanted) == to_lower(c));
  };
  const auto same_segment = [&](std::string_view wanted, std::string_view segment) {
    return wildcard_matches(Bytes{wanted}, Bytes{segment}, any_text, same_byte);
  };
  return wildcard_matches(Pieces(form, '/'), Pieces(path, '/'), any_segments, same_segment);
}

std::string_view without_trailing_slash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

}  // namespace

std::string escaped_as_on_the_wire(std::string_view typed) {
  std::string text;
  for (const char c : typed) {
    text += c > ' ' && c <= '~' ? std::string(1, c) : percent_encode({&c, 1});
  }
  return text;
}

Result<PathPattern> PathPattern::parse(std::string_view typed) {
  if (typed == "/**" || typed == "**") return PathPattern{};
  if (!typed.starts_with('/')) return error("a path starts with /, as in /repos/**");
  if (typed.find_first_of("?#") != std::string_view::npos) {
    return error("a rule cannot match a query or a fragment; remove everything from the ? or # on");
  }
  EGRET_TRY(check_wildcards(typed));
  const auto readings = readings_of(escaped_as_on_the_wire(typed), Effect::grant);
  EGRET_TRY(check_readings(readings));

  PathPattern pattern;
  pattern.text_ = readings->front();
  std::string marked = pattern.text_;
  std::replace(marked.begin(), marked.end(), '*', any_text);
  std::string starred = marked;
  for (auto at = starred.find("%2A"); at != std::string::npos; at = starred.find("%2A", at)) {
    starred.replace(at, 3, "*");
  }
  for (const auto& spelling : {marked, starred}) {
    auto forms = readings_of(spelling, Effect::grant);
    if (!forms) return check_readings(forms).error();
    pattern.forms_.insert(pattern.forms_.end(), forms->begin(), forms->end());
    if (starred == marked) break;
  }
  return pattern;
}

// An empty segment ends an opening too, since a restriction may do without a trailing slash.
std::vector<PathPattern::Opening> PathPattern::openings() const {
  std::vector<Opening> all(any() ? 1 : 0);
  for (const std::string_view form : forms_) {
    Opening& opening = all.emplace_back();
    for (const std::string_view segment : split(form.substr(1), '/')) {
      if (segment.empty() || segment == any_segments) break;
      opening.push_back(contains(segment, {&any_text, 1}) ? std::nullopt : std::optional(segment));
    }
  }
  return all;
}

bool PathPattern::matches(std::string_view reading, Effect effect) const {
  const bool broad = effect == Effect::restrict;
  return any() || std::any_of(forms_.begin(), forms_.end(), [&](std::string_view form) {
           return form_matches(form, reading, broad) ||
                  (broad && form_matches(without_trailing_slash(form),
                                         without_trailing_slash(reading), broad));
         });
}

}  // namespace egret::policy
