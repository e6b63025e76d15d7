#include <unistd.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "audit/time_range.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/fleet/orders.h"
#include "cli/keyring.h"
#include "cli/live/reloading.h"
#include "cli/policy_file.h"
#include "cli/token_report.h"
#include "vault/name.h"
#include "vault/token_book.h"

namespace egret::cli {
namespace {

using vault::Token;

struct TokenOptions {
  std::string subject;
  std::vector<std::string> allow;
  std::optional<std::string> ttl;
  std::optional<std::string> not_before;
  std::optional<std::string> agent;
  std::optional<std::string> run;
  bool phantom = false;
  bool json = false;
};

// `-` keeps it off the command line, where other processes could read it.
Result<std::string> text_given(const std::string& argument) {
  if (argument != "-") return std::string(trim(argument));
  EGRET_ASSIGN(const Secret line, read_secret(STDIN_FILENO, "stdin", 2 * Token::max_size));
  return std::string(trim(line.reveal()));
}

Result<Token> token_given(const TokenOptions& options) {
  EGRET_ASSIGN(const std::string text, text_given(options.subject));
  if (options.phantom) return Token::from_phantom(text);
  if (!text.starts_with(Token::prefix))
    return error("that is not a token, which starts with {}", Token::prefix);
  EGRET_ASSIGN(Token token, Token::parse(text));
  EGRET_TRY(token.scope());
  return token;
}

// The lifetime counts from when the token becomes valid.
Result<vault::Narrowing> narrowing_asked(const TokenOptions& options) {
  vault::Narrowing narrowing{options.allow};
  const vault::Moment now = vault::moment_now();
  if (options.not_before) {
    const auto delay = parse_duration(*options.not_before);
    const auto time = audit::parse_time(*options.not_before, now);
    if (!time)
      return error("--not-before takes a time like \"2026-01-31 14:30\", or a delay like 2h");
    narrowing.not_before =
        delay ? now + *delay : std::chrono::floor<std::chrono::seconds>(time->first);
  }
  if (options.ttl) {
    const auto ttl = parse_duration(*options.ttl);
    if (!ttl) return error("--ttl: {}", ttl.error().message);
    if (ttl->count() == 0) return error("--ttl: such a token would have expired already");
    // Rounded up, so that it lasts at least that long.
    narrowing.expires =
        std::max(now + std::chrono::seconds(1), narrowing.not_before.value_or(now)) + *ttl;
  }
  return narrowing;
}

Result<int> print_narrowed(const Token& token, const TokenOptions& options) {
  EGRET_ASSIGN(const vault::Narrowing narrowing, narrowing_asked(options));
  EGRET_ASSIGN(const Token narrower, token.narrowed(narrowing));
  print_line(narrower.text());
  return exit_success;
}

// The policy's agent, if there is a policy. Empty for any agent.
Result<std::string> agent_for_token(const Globals& globals, const TokenOptions& options) {
  if (options.agent) {
    if (printable(*options.agent) != *options.agent)
      return error("--agent: no agent has such a name");
    return *options.agent;
  }
  EGRET_ASSIGN(const PolicyFile policy, load_trusted_policy(globals));
  if (!policy.path) return std::string();
  if (std::ranges::count(policy.credentials, options.subject, &vault::CredentialSpec::name) == 0) {
    return error("the policy of {} has no credential {}", printable(policy.agent), options.subject);
  }
  return policy.agent;
}

Result<int> mint_scoped_token(const Globals& globals, TokenOptions options) {
  EGRET_TRY(vault::check_name(options.subject));
  EGRET_ASSIGN(const std::string agent, agent_for_token(globals, options));
  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(const auto key_file, fleet_key_file(globals));
  EGRET_ASSIGN(const Keyring keys, Keyring::open(state, key_file));
  EGRET_ASSIGN(const Secret key, keys.root_key());
  if (!options.ttl) options.ttl = "1h";
  return print_narrowed(Token::mint(vault::TokenBook(state, key).key(), options.subject, agent),
                        options);
}

Result<int> attenuate_token(const Globals& /*globals*/, const TokenOptions& options) {
  EGRET_ASSIGN(const Token token, token_given(options));
  if (options.allow.empty() && !options.ttl && !options.not_before) {
    return error("say how to narrow it, with --allow, --ttl or --not-before");
  }
  return print_narrowed(token, options);
}

Result<int> inspect_token(const Globals& globals, const TokenOptions& options) {
  EGRET_ASSIGN(const Token token, token_given(options));
  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  EGRET_ASSIGN(const auto orders,
               fleet ? fleet->headquarters->standing_orders() : fleet::StandingOrders());
  EGRET_ASSIGN(const TokenReport report,
               TokenReport::on(token, fleet ? fleet->key_file : std::nullopt, orders.tokens));
  report.print(options.json);
  return report.is_usable() ? exit_success : exit_negative;
}

// Does it across the fleet, if there is one. If that fails, this machine still obeys.
Result<int> revoke_widely(const Globals& globals,
                          const std::function<Result<FleetOutcome>(const FleetAccess&)>& in_fleet,
                          const std::function<Result<int>()>& here) {
  const auto fleet = FleetAccess::open(globals, PolicyLookup::or_nearest);
  if (fleet && !*fleet) return here();
  const auto outcome = fleet ? in_fleet(**fleet) : fleet.error();
  if (outcome) return outcome->tell();
  complain(outcome.error().message + "; trying on this machine alone");
  EGRET_TRY(here());
  return exit_invalid;
}

Result<int> revoke_for_run(const Path& state, const std::string& run, const std::string& name) {
  EGRET_ASSIGN(auto runs, control::live_runs(state));
  std::erase_if(runs, [&run](const control::LiveRun& live) { return !goes_by(live, run); });
  if (runs.empty()) return error("no live run has the id or the agent \"{}\"", printable(run));
  control::Message request;
  request.set("command", "revoke");
  request.set("credential", name);
  if (runs.front().id != run) request.set("agent", run);
  return tell_runs(state, runs, request) ? exit_success : exit_invalid;
}

Result<int> revoke_here(const Path& state, const Token& token) {
  EGRET_TRY(vault::TokenBook::revoke(state, token));
  say("revoked the token, and all that derive from it");
  EGRET_ASSIGN(const auto runs, control::live_runs(state));
  control::Message request;
  request.set("command", "revoke");
  return tell_runs(state, runs, request) ? exit_success : exit_invalid;
}

Result<int> revoke_token(const Globals& globals, const TokenOptions& options) {
  EGRET_ASSIGN(const Path state, open_state_folder());
  if (options.run) {
    if (!vault::check_name(options.subject))
      return error("with --run, name a credential, such as GITHUB_TOKEN");
    control::Message order = control::order_from(control::Actor::user("fleet"), "revoke");
    order.set("credential", options.subject);
    return revoke_widely(
        globals,
        [&](const FleetAccess& fleet) { return order_in_fleet(fleet, options.run, order); },
        [&] { return revoke_for_run(state, *options.run, options.subject); });
  }
  EGRET_ASSIGN(const Token token, token_given(options));
  EGRET_ASSIGN(const auto policy, fleet_policy(globals, PolicyLookup::or_nearest));
  const auto key_file = policy ? policy->fleet_key_file() : std::nullopt;
  EGRET_ASSIGN(const TokenReport report, TokenReport::on(token, key_file));
  // Without a key file, each gateway of a fleet has a key of its own.
  if (report.status == "invalid" && (!policy || key_file))
    return error("that token has been altered, or is another state folder's or fleet's");
  return revoke_widely(
      globals,
      [&](const FleetAccess& fleet) {
        return revoke_in_fleet(*fleet.headquarters, token.fingerprint());
      },
      [&] { return revoke_here(state, token); });
}

}  // namespace

Command token_command() {
  const auto options = std::make_shared<TokenOptions>();
  const auto with_options = [options](auto action) {
    return [options, action](const Globals& globals) { return action(globals, *options); };
  };
  const Parameter token{"TOKEN", &options->subject, "The token, or - to read it from stdin"};
  const Parameter allow{"--allow", &options->allow, "Allow only requests that match one of these",
                        "RULE"};
  const Parameter not_before{"--not-before", &options->not_before,
                             "When it becomes valid: a time or a delay", "TIME"};
  return {.name = "token",
          .summary = "Give out less than a whole credential",
          .subcommands = {
              {"mint",
               "Print a scoped token for a credential",
               {{"NAME", &options->subject, "The credential's name"},
                allow,
                {"--ttl", &options->ttl, "How long it lasts; by default 1h", "DURATION"},
                not_before,
                {"--agent", &options->agent, "Whose it is; by default the policy's agent", "NAME"}},
               with_options(mint_scoped_token)},
              {"attenuate",
               "Print a narrower token; needs no key or state folder",
               {token,
                allow,
                {"--ttl", &options->ttl, "The longest that it lasts", "DURATION"},
                not_before,
                {"--phantom", &options->phantom, "TOKEN is a phantom"}},
               with_options(attenuate_token)},
              {"inspect",
               "Show what a token allows",
               {token, {"--json", &options->json, "Print one JSON object"}},
               with_options(inspect_token)},
              {"revoke",
               "Revoke a token and all that derive from it, or a credential for one run",
               {{"TOKEN", &options->subject, "The token, or -; with --run, a credential's name"},
                {"--run", &options->run, "A live run's id, or an agent's name", "RUN"}},
               with_options(revoke_token)},
          }};
}

}  // namespace egret::cli
