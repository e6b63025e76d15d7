// The input is a letter and a text: `d` and a document, or `j`, `f` or `u` and a JSON body, a form
// or a URL's query.
#include "policy/deep/graphql.h"

#include <boost/json/serialize.hpp>

#include <map>
#include <set>

#include "base/encoding.h"
#include "policy/deep/graphql_parser.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

using ActTexts = std::set<std::string>;

std::optional<ActTexts> texts_of(const Result<std::vector<policy::Act>>& acts) {
  if (!acts) {
    const std::string& message = acts.error().message;
    require(message.size() < 120 && printable(message) == message && !contains(message, "secret"),
            "no error quotes the text", message);
    return std::nullopt;
  }
  ActTexts texts;
  for (const policy::Act& act : *acts) {
    if (act.name != "__typename") texts.insert(act.text());
  }
  return texts;
}

std::optional<ActTexts> acts_of_post(std::string_view parameters, std::string_view type,
                                     std::string_view body) {
  http::Headers headers;
  headers.add("Content-Type", type);
  const Destination nowhere;
  const policy::Message message{{"POST", nowhere, "/"}, parameters, headers, body};
  policy::Contents contents(message);
  const auto acts = policy::graphql_acts(contents);
  require(!acts || acts->empty() == (parameters.empty() && body.empty()),
          "a request that has anything has an act");
  return texts_of(acts);
}

// The ways in which servers' lexers differ.
struct Habits {
  bool ends_comment_at_return;
  bool has_block_escape;
};

std::size_t token_size(std::string_view text, Habits habits) {
  std::size_t size = 1;
  if (text.starts_with('#'))
    return text.find_first_of(habits.ends_comment_at_return ? "\r\n" : "\n");
  if (text.starts_with("...")) return 3;
  if (text.starts_with(R"(""")")) {
    for (size = 3; size < text.size() && text.substr(size, 3) != R"(""")";)
      size += habits.has_block_escape && text.substr(size, 4) == R"(\""")" ? 4U : 1U;
    return size + 3;
  }
  if (text.starts_with('"')) {
    while (size < text.size() && text[size] != '"') size += text[size] == '\\' ? 2U : 1U;
    return size + 1;
  }
  const auto is_word = [text](std::size_t at) { return is_alnum(text[at]) || text[at] == '_'; };
  while (is_word(0) && size < text.size() && is_word(size)) ++size;
  return size;
}

// Names, braces, `:` and `...`, without arguments, variables and directives.
Pieces skeleton_of(std::string_view text, Habits habits) {
  Pieces kept;
  int parentheses = 0;
  bool is_directive = false;
  while (!text.empty()) {
    const std::string_view token = take(text, token_size(text, habits));
    parentheses += token == "(" ? 1 : token == ")" ? -1 : 0;
    const bool is_kept = is_alnum(token[0]) || contains("_{}:.@", token.substr(0, 1));
    if (parentheses > 0 || !is_kept) continue;
    if (!std::exchange(is_directive, token == "@") && !is_directive) kept.push_back(token);
  }
  return kept;
}

// A model that has no grammar: it counts braces. Only for a document that the product takes.
ActTexts acts_by_counting(const Pieces& tokens) {
  std::map<std::string, std::set<std::string>> holds;  // By operation type, or `...NAME`.
  std::string owner;
  std::vector<bool> is_top;
  bool is_inline = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string token(tokens[i]);
    if (token == "{") {
      if (owner.empty()) owner = "query";
      is_top.push_back(is_top.empty() || (is_top.back() && is_inline));
      is_inline = false;
    } else if (token == "}") {
      require(!is_top.empty(), "braces balance");
      is_top.pop_back();
      if (is_top.empty()) owner.clear();
    } else if (is_top.empty()) {
      if (owner.empty()) owner = token == "fragment" ? "..." + std::string(tokens.at(++i)) : token;
    } else if (token == "...") {
      const std::string next(tokens.at(i + 1));
      is_inline = next == "on" || next == "{";
      i += next == "on" ? 2U : next == "{" ? 0U : 1U;
      if (!is_inline && is_top.back()) holds[owner].insert(token + next);
    } else if (is_top.back() && token != ":" && tokens.at(i + 1) != ":") {
      holds[owner].insert(token);
    }
  }
  ActTexts acts;
  for (const char* type : {"query", "mutation", "subscription"}) {
    std::set<std::string>& all = holds[type];
    for (std::size_t before = 0; std::exchange(before, all.size()) != all.size();) {
      for (const std::string& name : std::set(all)) {
        if (name.starts_with('.')) all.insert(holds[name].begin(), holds[name].end());
      }
    }
    for (const std::string& name : all) {
      if (!name.starts_with('.') && name != "__typename")
        acts.insert(fmt::format("{}:{}", type, name));
    }
  }
  return acts;
}

bool check_document(std::string_view text) {
  const auto acts = texts_of(policy::graphql::acts_in_document(text));
  if (!text.empty())
    require(acts_of_post("", "application/graphql", text) == acts, "a body is its document");
  const std::string form = "query=" + percent_encode(text);
  require(acts_of_post(form, "", "") == acts, "a URL is its document");
  require(acts_of_post("", "application/x-www-form-urlencoded", form) == acts,
          "a form is its document");
  const std::string call = boost::json::serialize(policy::Json{{"query", text}});
  require(acts_of_post("", "application/json", call) == acts, "JSON is its document");
  if (!acts) return false;

  for (const Habits habits : {Habits{true, true}, Habits{false, false}})
    require(acts_by_counting(skeleton_of(text, habits)) == acts, "every model finds those fields");
  ActTexts more = *acts;
  more.insert("mutation:added");
  const auto longer = policy::graphql::acts_in_document(fmt::format("{}\nmutation{{added}}", text));
  require(longer ? texts_of(longer) == more : contains(longer.error().message, "more than"),
          "nothing hides an operation that follows");
  return true;
}

}  // namespace

bool graphql(std::string_view bytes) {
  const std::string_view manner = take(bytes, 1);
  if (manner == "j") return acts_of_post("", "application/json", bytes).has_value();
  if (manner == "f")
    return acts_of_post("", "application/x-www-form-urlencoded", bytes).has_value();
  if (manner == "u") return acts_of_post(bytes, "", "").has_value();
  return check_document(bytes);
}

}  // namespace egret::fuzz
