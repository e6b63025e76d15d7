#include "proxy/mcp/lists.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "proxy/mcp/json_parts.h"

namespace egret::proxy::mcp {
namespace {

struct ListKind {
  std::string_view key;  // Folded, since some clients ignore letter case.
  std::string_view name_key;
  policy::Act::Kind act;
};

constexpr std::array<ListKind, 4> list_kinds{{
    {"tools", "name", policy::Act::Kind::tool},
    {"prompts", "name", policy::Act::Kind::prompt},
    {"resources", "uri", policy::Act::Kind::resource},
    {"resourcetemplates", "uriTemplate", policy::Act::Kind::resource},
}};

struct FoundList {
  const ListKind* kind;
  std::string_view text;
};

// In the order of the text. Returns whether all that could hold one was well-formed.
bool find_lists(std::string_view text, std::vector<FoundList>& lists) {
  bool is_whole = true;
  const auto in_result = [&lists](const JsonPart& member) {
    const auto* kind =
        std::ranges::find(list_kinds, policy::folded_key(member.key), &ListKind::key);
    // More than that, and it will not parse.
    if (kind != list_kinds.end() && lists.size() <= policy::max_json_values)
      lists.push_back({kind, member.value});
  };
  const auto in_message = [&](const JsonPart& member) {
    if (policy::folded_key(member.key) != "result" || !member.value.starts_with('{')) return;
    if (!each_part(member.value, in_result)) is_whole = false;
  };
  const auto in_batch = [&](std::string_view message) {
    if (!each_part(message, in_message)) is_whole = false;
  };
  return each_message(text, in_batch) && is_whole;
}

// For what is not JSON here, but may be to a client: with an escape, or in UTF-16.
bool may_name_list(std::string_view text) {
  const std::string lower = to_lower(text);
  const auto is_named = [&lower](const ListKind& kind) {
    return contains(lower, fmt::format(R"("{}")", kind.key));
  };
  return std::ranges::any_of(list_kinds, is_named) || contains(text, "\\u00") ||
         contains(text, {"\0", 1});
}

bool is_item_kept(const ListKind& kind, std::string_view text, const ItemTest& stays) {
  const auto item = policy::parse_strict_json(text);
  const auto name = item ? policy::strict_member(*item, kind.name_key) : item.error();
  if (!name || *name == nullptr || !(*name)->is_string()) return false;
  const std::string_view spelt = (*name)->get_string();
  return spelt.size() <= policy::max_act_name_bytes && stays({kind.act, std::string(spelt)}, *item);
}

std::optional<std::string> shortened(const FoundList& list, const ItemTest& stays) {
  std::string kept;
  bool is_shorter = false;
  each_part(list.text, [&](const JsonPart& item) {
    if (is_item_kept(*list.kind, item.value, stays)) {
      kept.append(kept.empty() ? "" : ",").append(item.value);
    } else {
      is_shorter = true;
    }
  });
  return is_shorter ? std::optional("[" + kept + "]") : std::nullopt;
}

}  // namespace

Result<std::optional<std::string>> filter_lists(std::string_view text, const ItemTest& stays) {
  std::vector<FoundList> lists;
  const bool is_whole = find_lists(text, lists);
  if (lists.empty() && (is_whole || !may_name_list(text))) return std::nullopt;
  EGRET_TRY(policy::parse_strict_json(text));

  std::string filtered;
  std::size_t done = 0;
  for (const FoundList& list : lists) {
    if (list.text == "null") continue;  // Go writes an empty list so.
    if (!list.text.starts_with('[')) return error("its list is not an array");
    const auto shorter = shortened(list, stays);
    if (!shorter) continue;
    const auto at = static_cast<std::size_t>(list.text.data() - text.data());
    filtered.append(text.substr(done, at - done)).append(*shorter);
    done = at + list.text.size();
  }
  if (done == 0) return std::nullopt;
  return std::move(filtered.append(text.substr(done)));
}

}  // namespace egret::proxy::mcp
