#include <unistd.h>

#include <memory>

#include "base/text.h"
#include "cli/console.h"
#include "cli/drafting/commands.h"
#include "cli/drafting/rulings.h"
#include "policy/deep/contents.h"
#include "policy/path_readings.h"
#include "policy/trial/sample.h"

namespace egret::cli {
namespace {

struct ExplainOptions {
  std::optional<std::string> method;
  std::optional<std::string> url;
  std::vector<std::string> headers;
  policy::Sketch sketch;  // The rest, as typed.
  bool json = false;
};

// TEXT, @FILE, or @- for stdin.
Status read_if_named(std::string_view option, std::optional<std::string>& value) {
  if (!value || !value->starts_with('@')) return {};
  const auto bytes = *value == "@-" ? read_secret(STDIN_FILENO, "stdin", policy::max_decoded_bytes)
                                    : read_secret_file(value->substr(1), policy::max_decoded_bytes);
  if (!bytes) return error("{}: {}", option, safe_to_show(bytes.error().message));
  value = bytes->reveal();
  return {};
}

Result<policy::Sample> sample_to_explain(const ExplainOptions& options) {
  policy::Sketch sketch = options.sketch;
  if (!options.method) return error("give a METHOD and a URL, as in GET https://example.com/");
  if (options.url) {
    sketch.method = *options.method;
    sketch.url = *options.url;
  } else {
    sketch.aim_at(*options.method);
  }
  for (const std::string_view header : options.headers) {
    const auto colon = header.find(':');
    if (colon == std::string_view::npos) return error("--header takes 'NAME: VALUE'");
    sketch.headers.emplace_back(header.substr(0, colon), header.substr(colon + 1));
  }
  EGRET_TRY(read_if_named("--body", sketch.body));
  EGRET_TRY(read_if_named("--arguments", sketch.arguments));
  EGRET_TRY(read_if_named("--graphql", sketch.graphql));
  return policy::Sample::of(sketch);
}

void print_fact(std::string_view label, std::string_view text) {
  if (!text.empty()) print("  {:<13}{}", label, safe_to_show(text));
}

class Explanation {
 public:
  Explanation(const PolicyFile& file, const policy::Sample& sample)
      : file_(file),
        sample_(sample),
        query_(sample.query(file.policy)),
        ruling_(sample.judge(file.policy)) {}

  const policy::Decision& decision() const { return ruling_.decision; }

  void print_json() const {
    std::string line;
    JsonWriter json(line);
    json.text("decision", name_of(decision().verdict));
    add_grounds(json, decision());
    if (const auto& server = sample_.local_server()) {
      json.text("server", *server);
    } else {
      json.text("method", query_.method)
          .text("scheme", name_of(query_.destination.scheme))
          .text("host", query_.destination.host.text())
          .number("port", query_.destination.port);
      add_text_or_null(json, "path", query_.path);
    }
    json.texts("credentials", credentials());
    add_text_or_null(json, "suggestion", sample_.suggestion(file_.policy, ruling_));
    // As in the log, these are there only where they apply.
    if (!ruling_.acts.empty()) json.texts("acts", texts_of_acts(ruling_.acts));
    if (!ruling_.detail.empty()) add_text_or_null(json, "detail", ruling_.detail);
    if (decision().is_observed) json.boolean("observed", true);
    if (decision().is_by_base) json.boolean("by_base", true);
    json.close();
    print_line(line);
  }

  void print_text() const {
    const std::string request = sample_.text();
    print("{}: {}", name_of(decision().verdict),
          safe_to_show(request.substr(0, request.find('?'))));
    print_fact("acts", fmt::to_string(fmt::join(texts_of_acts(ruling_.acts), " ")));
    if (decision().is_observed) print_fact("observed", "only `mode: observe` allows it");
    print_fact("reason", decision().reason);
    print_fact("detail", ruling_.detail);
    print_fact("rule", rule_behind(decision()));
    if (decision().rule != nullptr) print_fact("preset", decision().rule->preset());
    if (decision().is_by_base) print_fact("decided by", "the base policy");
    if (!sample_.local_server()) print_route();
    if (decision().reason == "private_address") {
      print_fact("to allow", "list the address in upstream.allow_cidrs, and add a rule for it");
    } else if (const auto rule = sample_.suggestion(file_.policy, ruling_); !rule.empty()) {
      print_fact("to allow",
                 file_.policy.seal
                     ? fmt::format("add {} under `allow`, and sign again", shell_quote(rule))
                     : fmt::format("egret allow{} {}", policy_option(file_), shell_quote(rule)));
    }
  }

 private:
  // Those whose `hosts` match: the request must also carry the phantom.
  std::vector<std::string> credentials() const {
    std::vector<std::string> names;
    if (decision().denied() || sample_.local_server()) return names;
    for (const auto& credential : file_.credentials) {
      if (credential.hosts.match(query_) != nullptr) names.push_back(credential.name);
    }
    return names;
  }

  // Where a path has several readings, the one that decided is seldom the one that was typed.
  void print_other_readings() const {
    constexpr std::size_t most = 8;
    const bool is_restricted = decision().reason == "deny_rule" || decision().reason == "ask_rule";
    const auto readings = policy::readings_of(
        query_.path, is_restricted ? policy::Effect::restrict : policy::Effect::grant);
    if (!readings) return print_fact("also read as", "too many paths to check");
    for (std::size_t i = 1; i < readings->size() && i <= most; ++i)
      print_fact("also read as", (*readings)[i]);
  }

  void print_route() const {
    print_other_readings();
    if (decision().denied()) return;
    for (const policy::Rate& rate : file_.policy.rates) {
      if (rate.applies_to(query_, decision())) print_fact("rate", rate.cap.text);
    }
    if (const auto mapped = file_.policy.upstream.mapped(query_.destination))
      print_fact("sent to", mapped->text());
    for (const auto& name : credentials()) print_fact("credential", name);
  }

  const PolicyFile& file_;
  const policy::Sample& sample_;
  policy::Query query_;
  policy::Ruling ruling_;
};

Result<int> explain_request(const Globals& globals, const ExplainOptions& options) {
  EGRET_ASSIGN(const policy::Sample sample, sample_to_explain(options));
  EGRET_ASSIGN(const PolicyFile file, policy_to_examine(globals));
  const Explanation explanation(file, sample);
  if (sample.lacks_body(file.policy)) {
    say("note: this is the answer for an empty body, and the gateway reads the body here; describe "
        "one with --body, --push, --tool, --graphql or --model");
  }
  options.json ? explanation.print_json() : explanation.print_text();
  const policy::Decision& decision = explanation.decision();
  return decision.allowed() ? exit_success : decision.asks() ? exit_would_ask : exit_negative;
}

}  // namespace

Command policy_explain_command() {
  const auto options = std::make_shared<ExplainOptions>();
  policy::Sketch& sketch = options->sketch;
  return {
      .name = "explain",
      .summary = "Show the decision on a request, and the rule behind it",
      .parameters =
          {{"METHOD", &options->method,
            "GET, POST or another. An option that makes a body implies POST"},
           {"URL", &options->url, "HTTPS, unless it says otherwise; or stdio/NAME, with --tool"},
           {"-H,--header", &options->headers, "Send this header, as 'NAME: VALUE'", "HEADER"},
           {"--body", &sketch.body, "Send this text, or @FILE, or @- for stdin", "TEXT"},
           {"--push", &sketch.push, "Push to this ref of the repository at URL", "REF"},
           {"--delete", &sketch.deletes, "Delete this ref of the repository at URL", "REF"},
           {"--tool", &sketch.tool, "Call this tool of the MCP server at URL", "NAME"},
           {"--arguments", &sketch.arguments, "The tool's arguments, or @FILE", "JSON"},
           {"--graphql", &sketch.graphql, "Send this GraphQL document, or @FILE", "DOCUMENT"},
           {"--model", &sketch.model, "Call this model", "NAME"},
           {"--json", &options->json, "Print one JSON object"}},
      .run = [options](const Globals& globals) { return explain_request(globals, *options); }};
}

}  // namespace egret::cli
