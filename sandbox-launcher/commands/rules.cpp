#include "sandbox-launcher/commands/rules.h"

#include "base/text.h"
#include "config/embedded.h"

namespace egret::sandbox::commands {
namespace {

// Nothing reads a line as a shell would, so what only a shell could mean must not pass for a word.
Result<std::vector<std::string>> words_of_rule(const config::Node& item) {
  if (item.is_map()) return item.error("a rule is a line, such as `git push`, or a list of words");
  EGRET_ASSIGN(auto words, item.texts());
  if (!item.is_scalar()) return words;
  const std::string line(trim(words.front()));
  if (line.find_first_of("\"'\\$`|&;\t\n") != std::string::npos) {
    return item.error(
        "a rule is one program and its arguments, and no shell reads it; write an odd word in a "
        R"(list, like [psql, -c, "DROP *"])");
  }
  words.clear();
  for (const auto word : split(line, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

Result<Rule> read_command_rule(const config::Node& item) {
  EGRET_ASSIGN(auto words, words_of_rule(item));
  if (words.empty() || words.front().empty() || words.front().starts_with('-') ||
      words.front() == outside_word) {
    return item.error("a rule starts with a program's name, as in `git push`");
  }
  if (contains(words.front(), "/"))
    return item.error("name the program without its folder; a rule matches it wherever it is");
  for (const std::string& word : words) {
    if (word.starts_with('<') && word.ends_with('>') && word != outside_word)
      return item.error(fmt::format("the only placeholder is {}", outside_word));
  }
  return Rule{.words = std::move(words)};
}

Status add_command_rules(const config::Node& section, std::string_view preset, Rules& rules) {
  for (const auto& [key, list] : {std::pair("ask", &rules.ask), std::pair("deny", &rules.deny)}) {
    EGRET_ASSIGN(const auto items, section[key].items());
    for (const config::Node& item : items) {
      EGRET_ASSIGN(Rule rule, read_command_rule(item));
      rule.preset = preset;
      list->push_back(std::move(rule));
    }
  }
  return {};
}

}  // namespace

std::string Rule::text() const {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += word.empty() || contains(word, " ") ? shell_quote(word) : word;
  }
  return line;
}

Result<Rules> Rules::read(const config::Node& node) {
  Rules rules;
  if (node.is_blank()) return rules;
  EGRET_TRY(node.expect_keys({"ask", "deny", "preset", "log"}));
  EGRET_TRY(add_command_rules(node, "", rules));
  if (!node["preset"].is_blank()) {
    EGRET_ASSIGN(const std::string name, node["preset"].text());
    const auto file = config::find_embedded("commands", trim(name), "preset");
    if (!file) return node["preset"].error(file.error().message);
    EGRET_ASSIGN(const config::Node preset, file->parse());
    EGRET_TRY(add_command_rules(preset, file->name(), rules));
  }
  if (!node["log"].is_blank()) {
    EGRET_ASSIGN(rules.logs_all, node["log"].boolean());
  }
  return rules;
}

// A base's come first, so that a refusal names the rule that the project cannot lift.
void Rules::add_base(const Rules& base) {
  for (const auto list : {&Rules::ask, &Rules::deny}) {
    std::vector<Rule> added = base.*list;
    for (Rule& rule : added) rule.is_of_base = true;
    (this->*list).insert((this->*list).begin(), added.begin(), added.end());
  }
  logs_all = logs_all || base.logs_all;
}

std::string Rules::describe() const {
  if (!need_gate()) return "";
  std::string text = "\nCommands:\n";
  for (const auto& [verdict, list] : {std::pair("deny", &deny), std::pair("ask", &ask)}) {
    for (const Rule& rule : *list) {
      text += fmt::format("  {:<8}  {}{}{}\n", verdict, printable(rule.text()),
                          rule.preset.empty() ? "" : fmt::format("  (preset {})", rule.preset),
                          rule.is_of_base ? "  (base policy)" : "");
    }
  }
  return logs_all ? text + "  Every program that starts is logged.\n" : text;
}

}  // namespace egret::sandbox::commands
