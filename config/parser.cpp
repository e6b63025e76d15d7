// Builds Nodes from yaml-cpp's events. Its own tree would accept duplicate keys and alias cycles.
#include <yaml-cpp/anchor.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/node/node.h>  // Unused, but clang-tidy takes its bare declaration for a slip.
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

#include "base/text.h"
#include "config/node_data.h"
#include "config/text_encoding.h"
#include "config/typing_mistakes.h"

namespace egret::config {
namespace {

// An exception is the only way to stop the parser. This one never leaves this file.
struct Refusal : std::runtime_error {
  explicit Refusal(const Error& reason) : std::runtime_error(reason.message) {}
};

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::shared_ptr<const Document> document) : document_(std::move(document)) {}

  const Node& root() const { return root_; }
  std::size_t last_offset() const { return last_offset_; }
  std::size_t offset_of(const YAML::Mark& mark) const {
    return std::min(static_cast<std::size_t>(std::max(mark.pos, 0)), document_->text.size());
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (!std::exchange(started_, true)) return;
    const std::size_t at = offset_of(mark);
    const bool marked = text_at(at).starts_with("---") || contains(document_->text, "\n...");
    refuse(at, marked ? "a second YAML document starts here; keep one, and remove the separator"
                      : "this does not line up with the lines above; indent them alike");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // For an empty value the parser gives the place of whatever follows, on a later line.
    const std::size_t at = offset_of(mark);
    const std::size_t line_start = document_->line_starts[document_->line_of(at)];
    const bool first_on_line = document_->text.find_first_not_of(' ', line_start) >= at;
    if (!first_on_line && text_at(at).starts_with('~')) return OnScalar(mark, "?", anchor, "~");

    Node::Data data{.document = document_, .offset = at};
    if (!open_.empty() && open_.back().key) data.offset = open_.back().key->data().offset;
    finish(std::move(data), anchor, count(at, {1, 0}));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node::Data data = begin(Node::Data::Kind::scalar, mark, tag);
    if (const auto mistake = pasting_mistake(value); mistake && tag == "?") {
      refuse(data.offset, *mistake);
    }
    if (value.find('\0') != std::string::npos) refuse(data.offset, "a value cannot hold a NUL");
    data.text = value;
    data.quoted = tag != "?";
    const Size size = count(data.offset, {1, value.size()});
    finish(std::move(data), anchor, size);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      refuse(offset_of(mark), "an alias cannot be inside its own anchor");
    count(offset_of(mark), found->second.second);
    attach(found->second.first);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(begin(Node::Data::Kind::list, mark, tag), anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(begin(Node::Data::Kind::map, mark, tag), anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
  };

  // A list or a map whose end has not come yet.
  struct Open {
    Node::Data data;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Size total_before;
    std::optional<Node> key;  // Waiting for its value.
    std::map<std::string, std::size_t> key_offsets;
  };

  [[noreturn]] void refuse(std::size_t offset, std::string_view message) const {
    throw Refusal(document_->error_at(offset, message));
  }

  std::string_view text_at(std::size_t offset) const {
    return std::string_view(document_->text).substr(offset);
  }

  Size count(std::size_t offset, Size size) {
    total_ = {total_.values + size.values, total_.bytes + size.bytes};
    if (total_.values > max_document_values || total_.bytes > max_document_bytes) {
      refuse(offset, fmt::format("the file passes the limit of {} values or {} bytes here, "
                                 "counting what its aliases stand for",
                                 max_document_values, max_document_bytes));
    }
    return size;
  }

  Node::Data begin(Node::Data::Kind kind, const YAML::Mark& mark, const std::string& tag) {
    last_offset_ = offset_of(mark);
    if (text_at(last_offset_).starts_with('!') && tag != "tag:yaml.org,2002:str") {
      refuse(last_offset_, "YAML tags are not supported; quote a value that starts with !");
    }
    return {.kind = kind, .document = document_, .offset = last_offset_};
  }

  void open(Node::Data data, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    if (open_.size() == max_document_depth) {
      throw Refusal(nested_too_deeply(*document_, data.offset));
    }
    data.flow = style == YAML::EmitterStyle::Flow;
    open_.push_back({std::move(data), anchor, total_});
    count(last_offset_, {1, 0});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    finish(std::move(done.data), done.anchor,
           {total_.values - done.total_before.values, total_.bytes - done.total_before.bytes});
  }

  void finish(Node::Data data, YAML::anchor_t anchor, Size size) {
    if (!open_.empty() && open_.back().key) data.key = open_.back().key->data().text;
    data.anchored = anchor != YAML::NullAnchor;
    const Node node(std::make_shared<const Node::Data>(std::move(data)));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {node, size};
    attach(node);
  }

  void attach(const Node& node) {
    if (open_.empty()) {
      root_ = node;
      return;
    }
    Open& parent = open_.back();
    if (parent.data.kind == Node::Data::Kind::list) {
      parent.data.items.push_back(node);
    } else if (parent.key) {
      parent.data.entries.push_back({parent.key->data().text, *parent.key, node});
      parent.key.reset();
    } else {
      check_key(parent, node.data());
      parent.key = node;
    }
  }

  void check_key(Open& map, const Node::Data& key) const {
    if (key.kind != Node::Data::Kind::scalar) refuse(key.offset, "a key must be text; quote it");
    if (key.text == "<<")
      refuse(key.offset, "merge keys (<<) are not supported; write the keys out");
    const auto [first, fresh] = map.key_offsets.emplace(key.text, key.offset);
    if (fresh) return;
    refuse(key.offset,
           fmt::format(R"(duplicate key "{}", first on line {}; merge the two or remove one)",
                       printable(key.text.substr(0, 100)), document_->line_of(first->second) + 1));
  }

  std::shared_ptr<const Document> document_;
  Node root_{std::make_shared<const Node::Data>(Node::Data{.document = document_})};
  std::vector<Open> open_;
  std::map<YAML::anchor_t, std::pair<Node, Size>> anchors_;
  Size total_;
  std::size_t last_offset_ = 0;
  bool started_ = false;
};

}  // namespace

Result<Node> parse_document(std::string_view bytes, const Path& file, std::string_view shown_as) {
  if (bytes.size() > max_document_bytes) {
    return error("{} is larger than the limit of {} bytes", printable(shown_as),
                 max_document_bytes);
  }
  const auto document = std::make_shared<const Document>(file, shown_as, to_utf8(bytes));
  EGRET_TRY(check_text(*document));

  // When the input ends in a line break, yaml-cpp lets an unclosed quote swallow the rest of it.
  std::istringstream input(document->text + (document->text.ends_with('\n') ? "#" : "\n#"));
  TreeBuilder builder(document);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    return Error{refusal.what()};
  } catch (const YAML::Exception& failure) {
    const auto at =
        failure.mark.is_null() ? builder.last_offset() : builder.offset_of(failure.mark);
    return explain_syntax_error(*document, at, builder.last_offset(), failure.msg);
  }
  return builder.root();
}

}  // namespace egret::config
