#include "policy/draft/shape.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/encoding.h"
#include "base/text.h"
#include "config/secret_shapes.h"
#include "policy/draft/ids.h"
#include "policy/path_readings.h"
#include "policy/rule_set.h"
#include "policy/shared_hosts.h"

namespace egret::policy {
namespace {

using SegmentKind = ShapeSegment::Kind;
using ShapeEntry = std::pair<PathShape, Support>;

// From how many on siblings are merged. A folder is likelier than a file to be someone's.
constexpr std::size_t crowd_of_files = 4;
constexpr std::size_t crowd_of_folders = 8;
constexpr std::size_t most_shapes_in_folder = 6;

// How many segments after this one name an account, on any host.
std::size_t accounts_after(std::string_view word) {
  constexpr auto words = std::to_array<std::string_view>(
      {"account",    "accounts", "buckets",       "groups",        "hooks",
       "namespaces", "org",      "organisations", "organizations", "orgs",
       "owners",     "projects", "subscriptions", "teams",         "tenants",
       "u",          "user",     "users",         "webhooks",      "workspaces"});
  if (word == "repos" || word == "repositories") return 2;
  return std::ranges::count(words, word) > 0 ? 1 : 0;
}

// The path's segments as patterns, each marked as open or kept.
PathShape marked_segments(const Query& query, std::string_view literal) {
  const auto segments = split(literal.substr(1), '/');
  std::vector<std::string> words;
  words.reserve(segments.size());
  for (const std::string_view segment : segments)
    words.push_back(to_lower(percent_decode(segment)));
  const std::vector<std::string_view> views(words.begin(), words.end());
  std::size_t kept = owner_segments(query.destination.host, views);
  // Many sites start a path with an account, but none ends one like a file's name.
  if (kept == 0 && (segments.size() > 1 || ending_of(segments.front()).empty())) kept = 1;

  PathShape shape;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    // Whoever is looked up by number is a record, and the agent acts for none of them.
    const bool is_record = words[i] == "users" && is_read_method(query.method) &&
                           i + 1 < segments.size() && without_id(segments[i + 1]) == "*";
    if (const std::size_t more = accounts_after(words[i]); more > 0)
      kept = std::max(kept, i + 1 + (is_record ? 0 : more));
    const bool is_kept = i < kept || words[i].starts_with('@') || words[i].starts_with('~');
    shape.push_back({is_kept ? std::string(segments[i]) : without_id(segments[i]),
                     is_kept ? SegmentKind::kept : SegmentKind::open});
  }
  return shape;
}

// Whether each segment is one segment in every reading, so that `*` can stand for it.
bool has_steady_segments(std::string_view path) {
  if (is_plain_path(path)) return true;
  const auto readings = readings_of(path, Effect::grant);
  const auto is_alike = [path](const std::string& reading) {
    return std::ranges::count(reading, '/') == std::ranges::count(path, '/') &&
           !contains(reading, "//");
  };
  return readings && std::ranges::all_of(*readings, is_alike);
}

bool pattern_allows(std::string_view pattern, const Query& query) {
  auto rule = Rule::parse(rule_target(query.destination.url(), pattern), Effect::grant);
  if (!rule) return false;
  RuleSet alone(Effect::grant);
  alone.add(std::move(*rule));
  return alone.match(query) != nullptr;
}

void merge_siblings(std::span<ShapeEntry> entries, std::size_t depth) {
  struct Family {
    std::set<std::string> names;
    bool is_closed = false;  // One of them is kept, and a wildcard would cover it.
    bool is_merged = false;
  };
  // A file's family is the wildcard that would stand for it. Folders have the empty one.
  const auto family_of = [depth](const PathShape& shape) {
    return shape.size() > depth + 1 ? "" : fmt::format("*{}", ending_of(shape[depth].text));
  };
  const auto stands_apart = [depth](const PathShape& shape) {
    return shape[depth].text.empty() || shape[depth].text == "**";
  };
  std::map<std::string, Family> families;
  for (const auto& [shape, support] : entries) {
    if (stands_apart(shape)) continue;
    Family& family = families[family_of(shape)];
    if (family.names.size() < crowd_of_folders) family.names.insert(shape[depth].text);
    family.is_closed = family.is_closed || shape[depth].kind == SegmentKind::kept;
    family.is_merged = family.is_merged || shape[depth].kind == SegmentKind::merged;
  }
  for (auto& [shape, support] : entries) {
    if (stands_apart(shape)) continue;
    const std::string name = family_of(shape);
    const Family& family = families[name];
    const std::size_t crowd = name.empty() ? crowd_of_folders : crowd_of_files;
    if (!family.is_closed && (family.is_merged || family.names.size() >= crowd))
      shape[depth] = {name.empty() ? "*" : name, SegmentKind::merged};
  }
}

// Makes one `**` of the shapes of a folder that has many, unless it would cover a kept segment.
void fold_folder(std::vector<ShapeEntry>& found, std::size_t first, std::size_t depth) {
  const auto folder = std::span(found).subspan(first);
  const auto has_kept = [depth](const ShapeEntry& entry) {
    return std::ranges::count(std::span(entry.first).subspan(depth), SegmentKind::kept,
                              &ShapeSegment::kind) > 0;
  };
  const auto is_folded = [depth](const ShapeEntry& one) { return one.first[depth].text == "**"; };
  if (depth == 0 || std::ranges::any_of(folder, has_kept)) return;
  if (folder.size() <= most_shapes_in_folder && std::ranges::none_of(folder, is_folded)) return;
  auto& [shape, support] = folder.front();
  for (const ShapeEntry& other : folder.subspan(1)) support.add(other.second);
  shape.resize(depth);
  shape.push_back({"**", SegmentKind::merged});
  found.resize(first + 1);
}

// `entries` have their first `depth` segments in common, and more besides.
// NOLINTNEXTLINE(misc-no-recursion): a rule's length is limited.
void condense_folder(std::span<ShapeEntry> entries, std::size_t depth,
                     std::vector<ShapeEntry>& found) {
  merge_siblings(entries, depth);
  const auto place = [depth](const ShapeEntry& entry) {
    return std::pair(entry.first.size() > depth + 1, entry.first[depth]);
  };
  std::ranges::sort(entries, {}, place);
  const std::size_t first = found.size();
  while (!entries.empty()) {
    const auto end = std::ranges::upper_bound(entries, place(entries.front()), {}, place);
    const std::span<ShapeEntry> alike(entries.begin(), end);
    entries = entries.subspan(alike.size());
    if (alike.front().first.size() > depth + 1) {
      condense_folder(alike, depth + 1, found);
      continue;
    }
    for (const ShapeEntry& other : alike.subspan(1)) alike.front().second.add(other.second);
    found.push_back(std::move(alike.front()));
  }
  fold_folder(found, first, depth);
}

}  // namespace

bool is_read_method(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

std::optional<PathShape> shape_of(const Query& query) {
  const auto literal = literal_path(query);
  if (!literal) return std::nullopt;
  PathShape shape = marked_segments(query, *literal);
  if (!has_steady_segments(query.path)) {
    // Which segment is an account cannot be told, so only a number or the like may vary, at the
    // end.
    const auto segments = split(std::string_view(*literal).substr(1), '/');
    for (std::size_t i = 0; i + 1 < shape.size(); ++i) shape[i].text = segments[i];
    if (!pattern_allows(pattern_of(shape), query)) shape.back().text = segments.back();
    for (ShapeSegment& segment : shape) segment.kind = SegmentKind::kept;
  }
  if (config::kind_of_unmistakable_secret(pattern_of(shape))) return std::nullopt;
  return shape;
}

std::string pattern_of(const PathShape& shape) {
  std::string pattern;
  for (const ShapeSegment& segment : shape) pattern.append("/") += segment.text;
  return pattern;
}

PathShapes condensed(PathShapes shapes) {
  std::vector<ShapeEntry> entries;
  while (!shapes.empty()) {
    auto node = shapes.extract(shapes.begin());
    entries.emplace_back(std::move(node.key()), node.mapped());
  }
  std::vector<ShapeEntry> found;
  condense_folder(entries, 0, found);
  for (auto& [shape, support] : found) shapes[std::move(shape)].add(support);
  return shapes;
}

}  // namespace egret::policy
