// The input is `t`, the cleanings that a server makes, a space, and a request's target. Or it is
// `f`, a media type, a line feed and a form. Or it is `e` and text for each encoding.
#include "base/encoding.h"
#include "http/query.h"
#include "http/target.h"
#include "policy/path_readings.h"
#include "policy/policy.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

using policy::Effect;

// A model of one step of a server: `d` decodes, `b` turns backslashes, `r` resolves dots, `m`
// merges slashes, `p` drops parameters and `z` ends at a zero byte.
std::string cleaned_by(char step, std::string path) {
  if (step == 'd') return percent_decode(path);
  if (step == 'z') return path.substr(0, path.find('\0'));
  if (step == 'b') std::replace(path.begin(), path.end(), '\\', '/');
  const Pieces segments = split(std::string_view(path).substr(1), '/');
  Pieces kept;
  for (const std::string_view& segment : segments) {
    const bool last = &segment == &segments.back();
    const bool dots = step == 'r' && (segment == "." || segment == "..");
    if (dots && segment == ".." && !kept.empty()) kept.pop_back();
    if (dots && last) kept.emplace_back();
    if (dots || (step == 'm' && segment.empty() && !last)) continue;
    kept.push_back(step == 'p' ? segment.substr(0, segment.find(';')) : segment);
  }
  return fmt::format("/{}", fmt::join(kept, "/"));
}

policy::RuleSet only_rule(std::string_view text, Effect effect) {
  auto rule = policy::Rule::parse(text, effect);
  require(rule.ok(), "the rule is one", text);
  policy::RuleSet set(effect);
  set.add(std::move(*rule));
  return set;
}

bool is_under(std::string_view path, const std::string& folder) {
  return path == folder || path.starts_with(folder + "/");
}

bool check_path(std::string_view path, std::string_view steps) {
  static const policy::RuleSet granted = only_rule("h/pub/**", Effect::grant);
  static const policy::RuleSet denied = only_rule("h/key/**", Effect::restrict);
  static const Destination origin = *Destination::parse(Scheme::https, "h");
  const policy::Query query{"GET", origin, path};

  std::string served(path);
  for (const char step : steps) served = cleaned_by(step, served);
  const bool allowed = granted.match(query) != nullptr;
  require(!allowed || is_under(served, "/pub"), "no server leaves the granted folder", served);
  require(!is_under(to_lower(served), "/key") || denied.match(query) != nullptr,
          "no server enters the denied folder", served);
  if (policy::is_plain_path(path)) {
    require_same(served, path, "no server changes a plain path");
    require(policy::readings_of(path, Effect::restrict) == std::vector{served},
            "a plain path has one reading");
  }
  if (const std::string rule = policy::suggest_rule(query); !rule.empty()) {
    require(!contains(rule, "*") && only_rule(rule, Effect::grant).match(query) != nullptr,
            "a suggested rule allows its request, with no wildcard", rule);
  }
  return allowed;
}

bool check_target(std::string_view text) {
  const std::string_view steps = take_until(text, ' ').substr(0, 8);
  const auto target = http::Target::parse("GET", text);
  if (!target) return false;
  const std::string& form = target->origin_form;
  require(form.starts_with('/') && text.ends_with(form.substr(1)) && !contains(form, "#"),
          "the origin form is the end of the target", form);
  require(target->authority.find_first_of("/?#@") == std::string_view::npos,
          "the authority is that alone");
  return check_path(std::string_view(form).substr(0, form.find('?')), steps);
}

bool check_form(std::string_view text) {
  const std::string_view type = take_until(text, '\n');
  if (!http::is_one_line(type)) return false;
  http::RequestHead head{.method = "POST", .body = http::Extent::of(text.size())};
  head.headers.add("Content-Type", type);
  const auto fields = http::may_be_form(head) ? http::form_fields(head, text) : std::nullopt;
  if (!fields) return false;
  for (const http::Parameter& field : *fields) {
    require(contains(text, field.value), "a value is part of the body");
  }
  if (istarts_with(type, "multipart/")) return true;
  for (std::string_view pair : split(text, '&')) {
    const std::string name = form_decode(take_until(pair, '='));
    const auto is_it = [&](const http::Parameter& field) {
      return field.name == name && field.value == pair.substr(0, pair.find(';'));
    };
    require(name.empty() || contains(name, ";") || std::ranges::any_of(*fields, is_it),
            "each field that a plain server finds is found", name);
  }
  return true;
}

bool check_encodings(std::string_view text) {
  require(from_hex(to_hex(text)) == text && from_base64(to_base64(text)) == text &&
              from_base64url(to_base64url(text)) == text &&
              form_decode(percent_encode(text)) == text,
          "decoding undoes encoding");
  const auto hex = from_hex(text);
  require(!hex || iequals(to_hex(*hex), text), "hex has one spelling but for its case");
  const auto url = from_base64url(text);
  require(!url || to_base64url(*url) == text, "base64url has one spelling");
  require(std::ranges::none_of(printable(text), is_control), "printable text has no control");
  return from_base64(text).has_value();
}

}  // namespace

bool paths(std::string_view bytes) {
  const std::string_view kind = take(bytes, 1);
  return kind == "f"   ? check_form(bytes)
         : kind == "e" ? check_encodings(bytes)
                       : check_target(bytes);
}

}  // namespace egret::fuzz
