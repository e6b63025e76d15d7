// yaml-cpp says where a value starts but not where it ends, and its emitter drops comments. So the
// text is scanned here, just enough to propose an edit, and the real parser then judges it.
#include "config/list_edit.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "config/node_data.h"
#include "config/spelling.h"
#include "config/text_encoding.h"

namespace egret::config {
namespace {

// Replaces `length` bytes at `offset` in a Document's text.
struct Splice {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::string text;
};
using Edit = std::vector<Splice>;  // In order of offset.

bool is_blank_byte(char c) { return c == ' ' || c == '\t' || c == '\n'; }

std::vector<Node> items_or_none(const Node& value) {
  return value.is_blank() ? std::vector<Node>{} : *value.items();
}

class ListEditor {
 public:
  ListEditor(const Node& root, std::string_view key, std::string_view item)
      : root_(root.data()),
        document_(*root_.document),
        text_(document_.text),
        key_(key),
        item_(item) {}

  // Edits that may do the job, the least intrusive first.
  std::vector<Edit> proposals() const {
    const auto entry = std::ranges::find_if(
        root_.entries, [this](const Entry& each) { return iequals(each.name, key_); });
    if (entry == root_.entries.end()) return {add_key()};

    Value value{.key = entry->key.data().offset};
    value.colon = std::min(text_.find(':', value.key), text_.size() - 1);
    value.start = skip_blanks(value.colon + 1);
    const auto next = entry + 1;
    value.end = root_.flow                    ? flow_value_end(value.colon + 1)
                : next == root_.entries.end() ? content_end(document_end())
                                              : content_end(line_start(next->key.data().offset));
    const Node::Data& data = entry->value.data();
    if (entry->value.is_blank()) return {fill(value)};
    if (!entry->value.is_list() || text_[value.start] == '*') return {wrap(value)};
    const std::size_t list = skip_properties(value.start);
    return {data.flow ? extend_flow(list, double_quoted(item_)) : extend_block(list, value.end),
            wrap(value)};
  }

 private:
  // Offsets. If there is no value, `start` is at or past `end`.
  struct Value {
    std::size_t key = 0;
    std::size_t colon = 0;
    std::size_t start = 0;
    std::size_t end = 0;
  };

  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  std::size_t line_start(std::size_t offset) const {
    return document_.line_starts[document_.line_of(offset)];
  }
  std::size_t line_end(std::size_t offset) const {
    return std::min(text_.find('\n', offset), text_.size());
  }
  std::string indent_at(std::size_t offset) const {
    const auto line = document_.line(document_.line_of(offset));
    return std::string(line.substr(0, line.find_first_not_of(' ')));
  }
  std::string block_item(const std::string& indent) const {
    return fmt::format("\n{}- {}", indent, quoted_if_needed(item_));
  }

  // Past white space and comments.
  std::size_t skip_blanks(std::size_t offset) const {
    while (is_blank_byte(at(offset)) || at(offset) == '#') {
      offset = at(offset) == '#' ? line_end(offset) : offset + 1;
    }
    return offset;
  }

  // Past an anchor or a tag.
  std::size_t skip_properties(std::size_t offset) const {
    while (at(offset) == '&' || at(offset) == '!') {
      offset = skip_blanks(std::min(text_.find_first_of(" \t\n[{", offset), text_.size()));
    }
    return offset;
  }

  std::size_t skip_quoted(std::size_t offset) const {
    const char quote = text_[offset++];
    while (offset < text_.size()) {
      const bool escape = quote == '"' ? at(offset) == '\\' : text_.substr(offset, 2) == "''";
      if (!escape && at(offset) == quote) return offset + 1;
      offset += escape ? 2 : 1;
    }
    return text_.size();
  }

  // The end of the item within brackets that starts at or after `offset`.
  std::size_t flow_value_end(std::size_t offset) const {
    std::size_t end = offset;
    bool in_word = false;  // Where a quote is only a character.
    for (std::size_t depth = 0;; offset = end) {
      if (at(offset) != '#' || !in_word) offset = skip_blanks(offset);
      const char c = at(offset);
      if (c == '\0' || (depth == 0 && contains(",]}", {&c, 1}))) return end;
      if (c == '[' || c == '{') ++depth;
      if (c == ']' || c == '}') --depth;
      const bool opens_quote = !in_word && (c == '"' || c == '\'');
      end = opens_quote ? skip_quoted(offset) : offset + 1;
      const bool divides = c == ':' && (!in_word || is_blank_byte(at(end)));
      in_word = !opens_quote && !divides && !contains(",[]{}", {&c, 1});
    }
  }

  std::size_t document_end() const { return std::min(text_.find("\n..."), text_.size()); }

  // The end of the last line before `limit` that is neither blank nor a comment.
  std::size_t content_end(std::size_t limit) const {
    std::size_t index = document_.line_of(limit - 1);
    const auto is_content = [](std::string_view line) { return !line.empty() && line[0] != '#'; };
    while (index > 0 && !is_content(trim(document_.line(index)))) --index;
    return line_end(document_.line_starts[index]);
  }

  Edit add_key() const {
    if (root_.flow) {
      return extend_flow(skip_properties(root_.offset),
                         fmt::format("{}: [{}]", double_quoted(key_), double_quoted(item_)));
    }
    std::size_t end = document_end();
    if (end == text_.size() && text_.ends_with('\n')) --end;
    const std::string indent = indent_at(root_.entries.front().key.data().offset);
    return {{end, 0, fmt::format("\n{}{}:{}", indent, key_, block_item(indent + "  "))}};
  }

  // For a key with no value, or with `null` or `~`.
  Edit fill(const Value& value) const {
    const std::size_t after_colon = value.colon + 1;
    std::size_t end = after_colon;
    if (value.start < value.end) {
      end = std::min(text_.find_first_of(" \t\n,}", skip_properties(value.start)), value.end);
    }
    if (root_.flow) return {{after_colon, end - after_colon, " [" + double_quoted(item_) + "]"}};

    // The item goes below any items that are commented out.
    const std::string indent = indent_at(value.key);
    std::size_t last = line_end(end);
    while (at(last) == '\n' && indent_at(last + 1).size() > indent.size())
      last = line_end(last + 1);
    const std::size_t start = line_start(end) < after_colon ? after_colon : value.start;
    return {{std::min(start, end), end - std::min(start, end), ""},
            {last, 0, block_item(indent + "  ")}};
  }

  Edit extend_block(std::size_t first_dash, std::size_t end) const {
    return {{end, 0, block_item(std::string(first_dash - line_start(first_dash), ' '))}};
  }

  // Adds `written` within the brackets or braces that open at `open`.
  Edit extend_flow(std::size_t open, const std::string& written) const {
    std::size_t last_start = 0;
    std::size_t last_end = 0;
    std::size_t close = skip_blanks(open + 1);
    bool trailing_comma = false;
    while (close < text_.size() && at(close) != ']' && at(close) != '}') {
      last_start = close;
      last_end = flow_value_end(close);
      close = skip_blanks(last_end);
      trailing_comma = at(close) == ',';
      if (trailing_comma) close = skip_blanks(close + 1);
    }
    if (last_start == 0) return {{open + 1, 0, written}};

    const std::string indent = indent_at(last_start);
    const bool own_line = line_start(last_start) + indent.size() == last_start;
    if (!own_line) return {{last_end, 0, ", " + written}};
    if (close < line_end(last_end)) return {{last_end, 0, ",\n" + indent + written}};
    return {{last_end, 0, trailing_comma ? "" : ","},
            {line_end(last_end), 0, "\n" + indent + written + (trailing_comma ? "," : "")}};
  }

  // Makes the value the first item of a new list.
  Edit wrap(const Value& value) const {
    if (root_.flow) {
      return {{value.start, 0, "["}, {value.end, 0, ", " + double_quoted(item_) + "]"}};
    }
    const bool beside_key = value.start < line_end(value.colon);
    const std::string indent = beside_key ? indent_at(value.key) + "  " : indent_at(value.start);
    Edit edit{beside_key
                  ? Splice{value.colon + 1, value.start - value.colon - 1, "\n" + indent + "- "}
                  : Splice{value.start, 0, "- "}};
    for (auto end = line_end(value.start); end < value.end; end = line_end(end + 1)) {
      if (at(end + 1) != '\n') edit.push_back({end + 1, 0, beside_key ? "    " : "  "});
    }
    edit.push_back({value.end, 0, block_item(indent)});
    return edit;
  }

  const Node::Data& root_;
  const Document& document_;
  std::string_view text_;
  std::string_view key_;
  std::string_view item_;
};

// Applies `edit` to `original`, whose line endings the edit's offsets count as one byte each.
std::string apply_edit(std::string_view original, const Edit& edit) {
  const auto first_ending =
      original.substr(std::min(original.find_first_of("\r\n"), original.size()));
  const std::string_view ending = first_ending.starts_with("\r\n") ? "\r\n"
                                  : first_ending.starts_with('\r') ? "\r"
                                                                   : "\n";
  std::size_t offset = 0;
  const auto take_until = [&](std::size_t stop) {
    std::size_t length = 0;
    for (; offset < stop && length < original.size(); ++offset) {
      length += original.substr(length).starts_with("\r\n") ? 2 : 1;
    }
    return std::exchange(original, original.substr(length)).substr(0, length);
  };
  std::string result;
  for (const Splice& splice : edit) {
    result += take_until(splice.offset);
    take_until(splice.offset + splice.length);
    result += fmt::format("{}", fmt::join(split(splice.text, '\n'), ending));
  }
  return result.append(original);
}

bool same_meaning(const Node& left, const Node& right) {
  const auto same_entry = [](const Entry& one, const Entry& other) {
    return one.name == other.name && same_meaning(one.value, other.value);
  };
  return left.data().kind == right.data().kind && left.data().text == right.data().text &&
         std::ranges::equal(left.data().items, right.data().items, same_meaning) &&
         std::ranges::equal(left.data().entries, right.data().entries, same_entry);
}

bool differs_only_by_item(const Node& before, const Node& after, std::string_view key,
                          std::string_view item) {
  const auto others = [key](const Node& root) {
    Node::Data data = root.data();
    std::erase_if(data.entries, [key](const Entry& entry) { return iequals(entry.name, key); });
    return Node(std::make_shared<const Node::Data>(std::move(data)));
  };
  auto items = items_or_none(after[key]);
  if (items.empty() || !items.back().is_scalar() || items.back().data().text != item) return false;
  items.pop_back();
  return std::ranges::equal(items, items_or_none(before[key]), same_meaning) &&
         same_meaning(others(before), others(after));
}

}  // namespace

Result<std::string> add_to_list(std::string_view bytes, const Path& file, std::string_view shown_as,
                                std::string_view key, std::string_view item) {
  EGRET_ASSIGN(const Node root, parse_document(bytes, file, shown_as));
  if (root.data().entries.empty()) return root.error("the file has no keys to add to");
  const auto encoding = TextEncoding::of(bytes);
  const std::string original = encoding.decode(bytes);
  for (const Edit& edit : ListEditor(root, key, item).proposals()) {
    std::string edited = encoding.encode(apply_edit(original, edit));
    if (edited.size() > max_document_bytes) {
      return root.error(fmt::format("this would pass the limit of {} bytes", max_document_bytes));
    }
    const auto after = parse_document(edited, file, shown_as);
    if (after && differs_only_by_item(root, *after, key, item)) return edited;
  }
  return root[key].error(
      fmt::format(R"(cannot add to "{}" as it is written here; add the item by hand)", key));
}

}  // namespace egret::config
