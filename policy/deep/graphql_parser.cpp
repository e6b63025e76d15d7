#include "policy/deep/graphql_parser.h"

#include <map>
#include <set>

#include "base/text.h"
#include "policy/deep/graphql_lexer.h"

namespace egret::policy::graphql {
namespace {

// What a selection set holds directly, or through inline fragments.
struct TopLevel {
  std::vector<std::string_view> fields;
  std::vector<Token> spreads;
};

struct Outline {
  std::map<Act::Kind, TopLevel> operations;  // All those of one type, together.
  std::map<std::string_view, TopLevel> fragments;
};

// Checks the whole grammar, and keeps only the top level. Each read_…() starts at its first token.
class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Result<Outline> read_document() {
    EGRET_TRY(advance());
    while (token_.kind != Token::Kind::end) EGRET_TRY(read_definition());
    if (outline_.operations.empty()) return error("its GraphQL has no operation");
    return std::move(outline_);
  }

 private:
  bool is_at(std::string_view text) const { return token_.text == text; }
  bool is_at_string() const {
    return token_.kind == Token::Kind::string || token_.kind == Token::Kind::block_string;
  }
  Error unexpected() const { return flaw_at(token_.offset, "a syntax error"); }

  Status advance() {
    EGRET_ASSIGN(token_, lexer_.next());
    return {};
  }

  Status expect(std::string_view text) { return is_at(text) ? advance() : unexpected(); }
  Status read_name() { return token_.kind == Token::Kind::name ? advance() : unexpected(); }

  Status count_part() {
    if (++parts_ > max_parts)
      return error("its GraphQL has more than {} definitions and top-level fields", max_parts);
    return {};
  }

  // Items between the bracket at hand and `close`. All recursion passes through here.
  template <typename ReadItem>
  Status read_nested(std::string_view close, bool may_be_empty, const ReadItem& read_item) {
    if (++depth_ > max_depth) return error("its GraphQL is nested more than {} deep", max_depth);
    EGRET_TRY(advance());
    if (!may_be_empty) EGRET_TRY(read_item());
    while (!is_at(close)) EGRET_TRY(read_item());
    --depth_;
    return advance();
  }

  Status read_definition() {
    EGRET_TRY(count_part());
    if (is_at("{")) return read_selections(&outline_.operations[Act::Kind::query]);
    if (is_at_string()) EGRET_TRY(read_loose_string());
    if (is_at("query")) return read_operation(Act::Kind::query);
    if (is_at("mutation")) return read_operation(Act::Kind::mutation);
    if (is_at("subscription")) return read_operation(Act::Kind::subscription);
    if (is_at("fragment")) return read_fragment();
    return flaw_at(token_.offset, "something other than an operation or a fragment");
  }

  Status read_operation(Act::Kind kind) {
    EGRET_TRY(advance());
    if (token_.kind == Token::Kind::name) EGRET_TRY(advance());
    if (is_at("(")) EGRET_TRY(read_nested(")", false, [this] { return read_variable(); }));
    EGRET_TRY(read_directives());
    return read_selections(&outline_.operations[kind]);
  }

  Status read_fragment() {
    EGRET_TRY(advance());
    const Token name = token_;
    EGRET_TRY(is_at("on") ? unexpected() : read_name());
    const auto [fragment, is_new] = outline_.fragments.try_emplace(name.text);
    if (!is_new) return flaw_at(name.offset, "a second fragment of the same name");
    EGRET_TRY(expect("on"));
    EGRET_TRY(read_name());
    EGRET_TRY(read_directives());
    return read_selections(&fragment->second);
  }

  Status read_variable() {
    if (is_at_string()) EGRET_TRY(read_loose_string());
    EGRET_TRY(expect("$"));
    EGRET_TRY(read_name());
    EGRET_TRY(expect(":"));
    EGRET_TRY(read_type());
    is_constant_ = true;
    if (is_at("=")) {
      EGRET_TRY(advance());
      EGRET_TRY(read_value());
    }
    EGRET_TRY(read_directives());
    is_constant_ = false;
    return {};
  }

  Status read_type() {
    const auto read_item = [this]() -> Status {
      EGRET_TRY(read_type());
      return is_at("]") ? Status() : unexpected();
    };
    EGRET_TRY(is_at("[") ? read_nested("]", false, read_item) : read_name());
    return is_at("!") ? advance() : Status();
  }

  // `top` is null below a field.
  Status read_selections(TopLevel* top) {
    if (!is_at("{")) return unexpected();
    return read_nested("}", false,
                       [this, top] { return is_at("...") ? read_spread(top) : read_field(top); });
  }

  Status read_field(TopLevel* top) {
    std::string_view name = token_.text;
    EGRET_TRY(read_name());
    if (is_at(":")) {
      EGRET_TRY(advance());
      name = token_.text;
      EGRET_TRY(read_name());
    }
    if (top != nullptr) {
      EGRET_TRY(count_part());
      top->fields.push_back(name);
    }
    EGRET_TRY(read_arguments());
    EGRET_TRY(read_directives());
    return is_at("{") ? read_selections(nullptr) : Status();
  }

  Status read_spread(TopLevel* top) {
    EGRET_TRY(advance());
    const bool is_named = token_.kind == Token::Kind::name && !is_at("on");
    if (is_named && top != nullptr) {
      EGRET_TRY(count_part());
      top->spreads.push_back(token_);
    }
    if (is_at("on")) {
      EGRET_TRY(advance());
      EGRET_TRY(read_name());
    } else if (is_named) {
      EGRET_TRY(advance());
    }
    EGRET_TRY(read_directives());
    return is_named ? Status() : read_selections(top);
  }

  Status read_directives() {
    while (is_at("@")) {
      EGRET_TRY(advance());
      EGRET_TRY(read_name());
      EGRET_TRY(read_arguments());
    }
    return {};
  }

  Status read_arguments() {
    return is_at("(") ? read_nested(")", false, [this] { return read_named_value(); }) : Status();
  }

  Status read_named_value() {
    EGRET_TRY(read_name());
    EGRET_TRY(expect(":"));
    return read_value();
  }

  Status read_value() {
    if (is_at("{")) return read_nested("}", true, [this] { return read_named_value(); });
    if (is_at("[")) {
      return read_nested("]", true,
                         [this] { return is_at_string() ? read_loose_string() : read_value(); });
    }
    if (is_at("$") && !is_constant_) {
      EGRET_TRY(advance());
      return read_name();
    }
    return is_at_string() || token_.kind == Token::Kind::number ? advance() : read_name();
  }

  // A description, or an item of a list. To a server with no block strings, one is several strings
  // in a row. Here that can parse, and what lies between two quotation marks would then be run.
  Status read_loose_string() {
    if (token_.kind == Token::Kind::block_string &&
        contains(token_.text.substr(3, token_.text.size() - 6), "\"")) {
      return flaw_at(token_.offset, "a quotation mark in a block string in a list or description");
    }
    return advance();
  }

  Lexer lexer_;
  Token token_;
  Outline outline_;
  std::size_t depth_ = 0;
  std::size_t parts_ = 0;
  bool is_constant_ = false;
};

// Each fragment is opened once, so neither a cycle nor a bomb costs anything.
Result<std::vector<std::string_view>> fields_under(const TopLevel& root, const Outline& outline) {
  std::vector<std::string_view> fields;
  std::set<std::string_view> named;
  std::set<std::string_view> opened;
  std::vector<const TopLevel*> reached{&root};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const TopLevel& top = *reached[next];
    for (const std::string_view field : top.fields) {
      if (named.insert(field).second) fields.push_back(field);
    }
    for (const Token& spread : top.spreads) {
      const auto fragment = outline.fragments.find(spread.text);
      if (fragment == outline.fragments.end()) return flaw_at(spread.offset, "an unknown fragment");
      if (opened.insert(spread.text).second) reached.push_back(&fragment->second);
    }
  }
  if (fields.empty()) return error("its GraphQL has fragments that only spread each other");
  // Clients add it unasked, and it runs nothing.
  if (fields.size() > 1) std::erase(fields, "__typename");
  return fields;
}

}  // namespace

Result<std::vector<Act>> acts_in_document(std::string_view text) {
  EGRET_ASSIGN(const Outline outline, Parser(text).read_document());
  std::vector<Act> acts;
  for (const auto& [kind, root] : outline.operations) {
    EGRET_ASSIGN(const auto fields, fields_under(root, outline));
    for (const std::string_view field : fields) acts.push_back({kind, std::string(field)});
  }
  return acts;
}

}  // namespace egret::policy::graphql
