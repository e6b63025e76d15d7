#include <memory>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/policy_file.h"
#include "cli/preset_mirrors.h"
#include "cli/sharing/commands.h"
#include "config/secret_shapes.h"
#include "policy/path_readings.h"
#include "policy/typed_request.h"

namespace egret::cli {
namespace {

struct ExplainOptions {
  std::string method;
  std::string url;
  bool json = false;
};

// Whoever names a file may be deciding whether to trust it, and explaining acts on nothing.
Result<PolicyFile> policy_to_explain(const Globals& globals) {
  EGRET_TRY(require_policy(globals));
  if (!globals.policy_file) return load_trusted_policy(globals);
  EGRET_ASSIGN(PolicyFile policy, load_untrusted_policy(globals));
  if (const Status trusted = check_trust(policy); !trusted)
    say("note: {}", trusted.error().message);
  return policy;
}

// Those whose `hosts` match: the request must also carry the phantom.
std::vector<std::string> credentials_bound_to(const PolicyFile& file, const policy::Query& query) {
  std::vector<std::string> names;
  for (const auto& credential : file.credentials) {
    if (credential.hosts.match(query) != nullptr) names.push_back(credential.name);
  }
  return names;
}

void print_explanation_json(const PolicyFile& file, const policy::Query& query,
                            const policy::Decision& decision) {
  std::string line;
  JsonWriter json(line);
  const auto text_or_null = [&json](std::string_view name, std::string_view text) {
    text.empty() ? json.null(name) : json.text(name, config::without_plain_secrets(text));
  };
  json.text("decision", name_of(decision.verdict));
  text_or_null("reason", decision.reason);
  text_or_null("rule", decision.rule != nullptr ? decision.rule->text() : "");
  text_or_null("position", decision.rule != nullptr ? decision.rule->position() : "");
  text_or_null("preset", decision.rule != nullptr ? decision.rule->preset() : "");
  json.text("method", query.method)
      .text("scheme", name_of(query.destination.scheme))
      .text("host", query.destination.host.text())
      .number("port", query.destination.port);
  text_or_null("path", query.path);
  json.texts("credentials",
             !decision.denied() ? credentials_bound_to(file, query) : std::vector<std::string>{});
  text_or_null("suggestion", decision.reason == "no_rule" ? policy::suggest_rule(query) : "");
  json.close();
  print_line(line);
}

void print_fact(std::string_view label, std::string_view text) {
  print("  {:<13}{}", label, printable(config::without_plain_secrets(text)));
}

// Where a path has several readings, the one that decided is seldom the one that was typed.
void print_other_readings(const policy::Query& query, policy::Effect effect) {
  constexpr std::size_t most = 8;
  const auto readings = policy::readings_of(query.path, effect);
  if (!readings) return print_fact("also read as", "too many paths to check");
  for (std::size_t i = 1; i < readings->size() && i <= most; ++i) {
    print_fact("also read as", (*readings)[i]);
  }
}

void print_explanation(const PolicyFile& file, const policy::Query& query,
                       const policy::Decision& decision) {
  print("{}: {} {}{}", name_of(decision.verdict), query.method, query.destination.url(),
        config::without_plain_secrets(query.path));
  if (!decision.allowed()) print_fact("reason", decision.reason);
  if (const policy::Rule* rule = decision.rule) {
    print_fact("rule", fmt::format("{} ({})", rule->text(), rule->position()));
    if (!rule->preset().empty()) print_fact("preset", rule->preset());
  }
  print_other_readings(query, decision.reason == "deny_rule" || decision.reason == "ask_rule"
                                  ? policy::Effect::restrict
                                  : policy::Effect::grant);
  for (const policy::Rate& rate : file.policy.rates) {
    if (!decision.denied() && rate.applies_to(query, decision)) print_fact("rate", rate.cap.text);
  }
  if (!decision.denied()) {
    if (const auto mapped = file.policy.upstream.mapped(query.destination)) {
      print_fact("sent to", mapped->text());
    }
    for (const auto& name : credentials_bound_to(file, query)) print_fact("credential", name);
  }
  if (decision.reason == "private_address") {
    print_fact("to allow", "list the address in upstream.allow_cidrs, and add a rule for it");
  } else if (const auto rule = policy::suggest_rule(query);
             !rule.empty() && decision.reason == "no_rule") {
    print_fact("to allow", fmt::format("egret allow{} {}", policy_option(file), shell_quote(rule)));
  }
}

Result<int> explain_request(const Globals& globals, const ExplainOptions& options) {
  EGRET_ASSIGN(const auto request, policy::TypedRequest::parse(options.method, options.url));
  EGRET_ASSIGN(PolicyFile file, policy_to_explain(globals));
  EGRET_TRY(add_preset_mirrors(file));
  policy::Query query = request.query();
  query.carriage = file.policy.carriage_to(query.destination);
  const policy::Decision decision = file.policy.decide(query);
  (options.json ? print_explanation_json : print_explanation)(file, query, decision);
  return decision.allowed() ? exit_success : decision.asks() ? exit_would_ask : exit_negative;
}

Command explain_command() {
  const auto options = std::make_shared<ExplainOptions>();
  return {.name = "explain",
          .summary = "Show the decision on a request, and the rule behind it",
          .parameters = {{"METHOD", &options->method, "GET, POST, WEBSOCKET or another"},
                         {"URL", &options->url, "HTTPS, unless it says otherwise"},
                         {"--json", &options->json, "Print one JSON object"}},
          .run = [options](const Globals& globals) { return explain_request(globals, *options); }};
}

}  // namespace

Command policy_command() {
  return {.name = "policy",
          .summary = "Ask what the policy does",
          .subcommands = with_sharing_commands({explain_command()})};
}

}  // namespace egret::cli
