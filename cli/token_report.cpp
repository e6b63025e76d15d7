#include "cli/token_report.h"

#include <unistd.h>

#include "audit/timestamp.h"
#include "base/environment.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/keyring.h"
#include "vault/token_book.h"

namespace egret::cli {
namespace {

Result<std::string_view> standing_of(const vault::Token& token, const std::optional<Path>& key_file,
                                     const std::set<std::string>& revoked_in_fleet) {
  const auto state = state_folder();
  if (!state || ::access(key_file.value_or(*state / "phantom.key").c_str(), R_OK) != 0)
    return "unverified";
  EGRET_ASSIGN(const Keyring keys, Keyring::open(*state, key_file));
  EGRET_ASSIGN(const Secret key, keys.root_key());
  const vault::TokenBook book(*state, key, revoked_in_fleet);
  if (book.fault()) return *book.fault();
  if (!token.identity().hint.empty()) {
    return book.revokes_any(std::vector{token.fingerprint()}) ? "revoked" : "unverified";
  }
  const auto lineage = token.lineage(book.key());
  if (!lineage) return "invalid";
  return book.revokes_any(*lineage) ? "revoked" : "valid";
}

std::vector<std::string> rule_texts(const policy::RuleSet& rules) {
  std::vector<std::string> texts;
  for (const policy::Rule& rule : rules.rules()) texts.push_back(rule.text());
  return texts;
}

// Empty if there is no such limit.
std::string limit_text(vault::Moment moment) {
  using std::chrono::years;
  if (moment == vault::Moment::min() || moment == vault::Moment::max()) return "";
  const std::string text =
      audit::timestamp(std::clamp(moment, vault::Moment(), vault::Moment(years(8000))));
  return text.substr(0, text.find('.')) + "Z";
}

}  // namespace

Result<TokenReport> TokenReport::on(const vault::Token& token, const std::optional<Path>& key_file,
                                    const std::set<std::string>& revoked_in_fleet) {
  TokenReport report{token.identity()};
  EGRET_ASSIGN(report.scope, token.scope());
  EGRET_ASSIGN(report.status, standing_of(token, key_file, revoked_in_fleet));
  if (!report.is_usable()) return report;
  if (vault::moment_now() < report.scope.not_before) report.status = "not_yet_valid";
  if (vault::moment_now() >= report.scope.expires) report.status = "expired";
  return report;
}

void TokenReport::print(bool json) const {
  const std::initializer_list<std::pair<std::string_view, std::string>> facts{
      {"id", identity.nonce},
      {"credential", identity.credential},
      {"agent", identity.agent},
      {"not_before", limit_text(scope.not_before)},
      {"expires", limit_text(scope.expires)},
      {"status", std::string(status)}};
  if (!json) {
    for (const auto& [name, value] : facts) {
      if (!value.empty()) cli::print("{:<11} {}", name, printable(value));
    }
    std::string_view label = "allows";
    if (scope.rule_sets.empty()) cli::print("{:<11} whatever the credential does", label);
    for (const policy::RuleSet& rules : scope.rule_sets) {
      cli::print("{:<11} {}", std::exchange(label, "and only"),
                 printable(fmt::to_string(fmt::join(rule_texts(rules), "  or  "))));
    }
    return;
  }
  std::vector<std::string> lists;
  for (const policy::RuleSet& rules : scope.rule_sets) {
    std::vector<std::string> quoted;
    for (const std::string& text : rule_texts(rules))
      append_json_string(quoted.emplace_back(), text);
    lists.push_back(fmt::format("[{}]", fmt::join(quoted, ",")));
  }
  std::string line;
  JsonWriter object(line);
  for (const auto& [name, value] : facts)
    value.empty() ? object.null(name) : object.text(name, value);
  object.raw("allow", fmt::format("[{}]", fmt::join(lists, ","))).close();
  print_line(line);
}

}  // namespace egret::cli
