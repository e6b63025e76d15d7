#include "config/node.h"

#include <algorithm>
#include <set>

#include "base/environment.h"
#include "base/text.h"
#include "config/node_data.h"
#include "config/secret_shapes.h"

namespace egret::config {
namespace {

using Kind = Node::Data::Kind;

constexpr std::size_t counted_block = 256;

std::size_t count_characters(std::string_view utf8) {
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::count_if(utf8.begin(), utf8.end(), starts_character));
}

Error unknown_key(const Entry& entry, std::initializer_list<std::string_view> known) {
  const std::string name = printable(entry.name.substr(0, 100));
  if (const auto meant = nearest(name, {known.begin(), known.size()})) {
    return entry.key.error(fmt::format(R"(unknown key "{}"; did you mean "{}"?)", name, *meant));
  }
  return entry.key.error(
      fmt::format(R"(unknown key "{}"; the keys here are {})", name, fmt::join(known, ", ")));
}

void append_items(const Node& list, std::vector<Node>& all) {
  for (const Node& item : list.data().items) {
    if (item.is_list() && item.data().anchored) {
      append_items(item, all);
    } else {
      all.push_back(item);
    }
  }
}

}  // namespace

Document::Document(const Path& file, std::string_view name, std::string_view utf8)
    : folder(file.parent_path()), shown_as(printable(name)), line_starts{0} {
  text.reserve(utf8.size());
  for (std::size_t i = 0; i < utf8.size(); ++i) {
    if (utf8.substr(i).starts_with("\r\n")) continue;
    text += utf8[i] == '\r' ? '\n' : utf8[i];
    if (text.back() == '\n') line_starts.push_back(text.size());
  }
  for (std::size_t start = 0, count = 0; start <= text.size(); start += counted_block) {
    character_counts.push_back(count);
    count += count_characters(std::string_view(text).substr(start, counted_block));
  }
}

std::size_t Document::line_of(std::size_t offset) const {
  const auto next = std::upper_bound(line_starts.begin(), line_starts.end(), offset);
  return static_cast<std::size_t>(next - line_starts.begin()) - 1;
}

std::string_view Document::line(std::size_t index) const {
  const auto rest = std::string_view(text).substr(line_starts[index]);
  return rest.substr(0, rest.find('\n'));
}

std::size_t Document::characters_before(std::size_t offset) const {
  const std::size_t rest = offset % counted_block;
  return character_counts[offset / counted_block] +
         count_characters(std::string_view(text).substr(offset - rest, rest));
}

std::string Document::position(std::size_t offset) const {
  const std::size_t index = line_of(offset);
  const std::size_t column = characters_before(offset) - characters_before(line_starts[index]) + 1;
  return fmt::format("{}:{}:{}", shown_as, index + 1, column);
}

Error Document::error_at(std::size_t offset, std::string_view message) const {
  return egret::error("{}: {}", position(offset), without_secrets(message));
}

const Node::Data& Node::data() const {
  static const Data nothing;
  return data_ ? *data_ : nothing;
}

bool Node::present() const { return data().kind != Kind::nothing; }
bool Node::is_blank() const { return !present() || (is_scalar() && data().text == "~"); }
bool Node::is_scalar() const { return data().kind == Kind::scalar; }
bool Node::is_list() const { return data().kind == Kind::list; }
bool Node::is_map() const { return data().kind == Kind::map; }

Error Node::error(std::string_view message) const {
  if (!data().document) return Error{without_secrets(message)};
  return data().document->error_at(data().offset, message);
}

std::string Node::position() const {
  return data().document ? data().document->position(data().offset) : "";
}

// Never quotes the value: one of the wrong type is often a secret in the wrong place.
Error Node::expected(std::string_view what) const {
  const std::string key = printable(data().key.substr(0, 100));
  if (data().absent) return error(fmt::format(R"("{}" is missing; it takes {})", key, what));
  const auto* found = is_list()   ? ", not a list"
                      : is_map()  ? ", not a map (quote text that holds \": \" or ends in \":\")"
                      : present() ? ""
                                  : ", but has no value";
  const std::string subject = key.empty() ? "this" : '"' + key + '"';
  return error(fmt::format("{} must be {}{}", subject, what, found));
}

Status Node::expect_keys(std::initializer_list<std::string_view> known) const {
  if (is_blank()) return {};
  if (is_scalar() && contains(data().text, ":") && !contains(data().text, "/")) {
    return error(R"(a space must follow the ":" after a key, as in `key: value`)");
  }
  if (!is_map()) {
    return expected(fmt::format("a map of `key: value` lines ({})", fmt::join(known, ", ")));
  }
  std::set<std::string> seen;
  for (const Entry& entry : data().entries) {
    const auto is_this = [&](std::string_view key) { return iequals(key, entry.name); };
    if (std::none_of(known.begin(), known.end(), is_this)) return unknown_key(entry, known);
    if (!seen.insert(to_lower(entry.name)).second) {
      return entry.key.error(fmt::format(
          R"(duplicate key "{}" (letter case does not count); merge the two or remove one)",
          entry.name));
    }
  }
  return {};
}

Node Node::operator[](std::string_view key) const {
  for (const Entry& entry : data().entries) {
    if (iequals(entry.name, key)) return entry.value;
  }
  return Node(std::make_shared<const Data>(Data{.document = data().document,
                                                .offset = data().offset,
                                                .key = std::string(key),
                                                .absent = true}));
}

Result<std::vector<Entry>> Node::entries() const {
  if (!is_map() && !is_blank()) return expected("a map of `name: value` lines");
  return data().entries;
}

Result<std::vector<Node>> Node::items() const {
  if (is_scalar() || is_map()) return std::vector{*this};
  std::vector<Node> all;
  append_items(*this, all);
  return all;
}

Result<std::string> Node::text() const {
  if (!is_scalar()) return expected("text");
  return data().text;
}

Result<std::vector<std::string>> Node::texts() const {
  EGRET_ASSIGN(const auto nodes, items());
  std::vector<std::string> all;
  for (const Node& node : nodes) {
    EGRET_ASSIGN(all.emplace_back(), node.text());
  }
  return all;
}

// NOLINTNEXTLINE(misc-no-recursion): a document's depth is limited.
std::string Node::outline() const {
  const Data& value = data();
  std::string text = fmt::format("({}:{}", value.text.size(), value.text);
  for (const Node& item : value.items) text += item.outline();
  for (const Entry& entry : value.entries)
    text += entry.key.outline() + "=" + entry.value.outline();
  return text + ")";
}

Result<bool> Node::boolean() const {
  if (one_of({"true", "yes", "on"})) return true;
  if (one_of({"false", "no", "off"})) return false;
  return expected("true or false");
}

Result<std::int64_t> Node::integer() const {
  if (const auto number = parse_number<std::int64_t>(trim(data().text))) return *number;
  return expected("a whole number");
}

Result<std::string_view> Node::one_of(std::initializer_list<std::string_view> words) const {
  for (const auto word : words) {
    if (is_scalar() && iequals(word, trim(data().text))) return word;
  }
  return expected(fmt::format("{}", fmt::join(words, " or ")));
}

Result<Path> Node::path() const {
  if (!is_scalar()) return expected("a path");
  return resolve_path(data().text);
}

Result<Path> Node::resolve_path(std::string_view written) const {
  if (written.empty()) return error("the path is empty; name a file or a folder");
  if (std::any_of(written.begin(), written.end(), is_control)) {
    return error("a path cannot hold a line break or another control character");
  }
  Path path = data().document ? data().document->folder / written : Path(written);
  if (written == "~" || written.starts_with("~/")) {
    EGRET_ASSIGN(path, user_home());
    path += written.substr(1);
  } else if (written.starts_with('~')) {
    return error("only ~ and ~/ are expanded; write the folder's full path");
  } else if (written.starts_with('$')) {
    return error("variables are not expanded in a path; write ~ or the full path");
  }
  path = path.lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace egret::config
