#include <memory>

#include "base/text.h"
#include "cli/console.h"
#include "cli/drafting/commands.h"
#include "cli/drafting/rulings.h"
#include "cli/policy_reader.h"
#include "policy/trial/expectation.h"

namespace egret::cli {
namespace {

using policy::Expectation;

void print_test_json(const Expectation& test, const policy::Ruling& ruling) {
  std::string line;
  JsonWriter json(line);
  json.boolean("passed", test.is_met_by(ruling.decision)).text("test", test.position);
  add_text_or_null(json, "name", test.name);
  add_text_or_null(json, "request", test.sample.text());
  json.texts("acts", texts_of_acts(ruling.acts)).text("expected", name_of(test.verdict));
  add_text_or_null(json, "expected_reason", test.reason);
  json.text("decision", name_of(ruling.decision.verdict));
  add_grounds(json, ruling.decision);
  add_text_or_null(json, "detail", ruling.detail);
  json.boolean("by_base", ruling.decision.is_by_base).close();
  print_line(line);
}

void print_failed_test(const Expectation& test, const policy::Ruling& ruling) {
  const auto fact = [](std::string_view label, std::string_view text) {
    if (!text.empty()) print("  {:<10}{}", label, safe_to_show(text));
  };
  const auto answer = [](policy::Verdict verdict, std::string_view reason) {
    return fmt::format("{}{}", name_of(verdict),
                       reason.empty() ? "" : fmt::format(" ({})", reason));
  };
  const policy::Decision& decision = ruling.decision;
  print("{}: failed: {}", test.position,
        safe_to_show(test.name.empty() ? test.sample.text() : test.name));
  if (!test.name.empty()) fact("request", test.sample.text());
  fact("acts", fmt::to_string(fmt::join(texts_of_acts(ruling.acts), " ")));
  fact("expected", answer(test.verdict, test.reason));
  fact("got", answer(decision.verdict, decision.reason) +
                  (decision.is_by_base ? ", from the base policy" : ""));
  fact("detail", ruling.detail);
  fact("rule", rule_behind(decision));
}

// Such a test may not try what its writer meant it to.
void warn_of_doubtful_test(const Expectation& test, const policy::Ruling& ruling,
                           const policy::Policy& rules) {
  if (test.is_met_by(ruling.decision) && ruling.decision.reason == "body_unreadable" &&
      test.reason.empty()) {
    say("warning: {}: it passes only because {}; mend the body, or add `reason: body_unreadable`",
        test.position, safe_to_show(ruling.detail));
  } else if (!test.is_met_by(ruling.decision) && test.sample.lacks_body(rules)) {
    say("note: {}: the gateway reads the body here; give `body`, `push`, `tool`, `graphql` or "
        "`model`",
        test.position);
  }
}

Result<int> run_policy_tests(const Globals& globals, bool json) {
  EGRET_ASSIGN(PolicyFile file, policy_to_examine(globals));
  EGRET_ASSIGN(const auto tests, Expectation::read_all(file.document["tests"]));
  if (tests.empty()) {
    say("{} has no tests; add some, like `tests: [allow: GET https://example.com/]`",
        shown_path(*file.path));
    return exit_negative;
  }
  if (file.policy.mode == policy::Mode::observe)
    say("note: tests are judged as under `mode: enforce`, though the policy only observes");
  const policy::Policy rules = policy::as_enforced(std::move(file.policy));

  std::size_t failed = 0;
  for (const Expectation& test : tests) {
    const policy::Ruling ruling = test.sample.judge(rules);
    const bool passed = test.is_met_by(ruling.decision);
    failed += passed ? 0 : 1;
    if (json) print_test_json(test, ruling);
    if (!json && !passed) print_failed_test(test, ruling);
    warn_of_doubtful_test(test, ruling, rules);
  }
  if (!json && failed == 0) print("{} passed", counted(tests.size(), "test"));
  if (!json && failed > 0) print("{} of {} failed", failed, counted(tests.size(), "test"));
  return failed == 0 ? exit_success : exit_negative;
}

}  // namespace

Command policy_test_command() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "test",
          .summary = "Check the policy against its `tests`",
          .parameters = {{"--json", json.get(), "Print one JSON object for each test"}},
          .run = [json](const Globals& globals) { return run_policy_tests(globals, *json); }};
}

}  // namespace egret::cli
