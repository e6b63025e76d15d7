#include <memory>
#include <set>

#include "audit/index/events.h"
#include "base/text.h"
#include "cli/audit_source.h"
#include "cli/console.h"
#include "cli/drafting/commands.h"
#include "cli/drafting/logged_calls.h"
#include "cli/policy_file.h"
#include "cli/preset_mirrors.h"
#include "policy/draft/draft.h"

namespace egret::cli {
namespace {

using policy::Draft;

constexpr std::size_t most_names_in_comment = 8;

// The run of the latest call that passes the filter. Empty if there is none.
Result<std::string> latest_calling_run(const LogSource& log, const audit::Filter& filter) {
  std::string run;
  const auto note = [&run](const audit::Event& event) {
    if (call_in(event)) run = event.text("run");
    return run.empty();
  };
  const auto work = [&](audit::index::Index& index) {
    return each_event(index, filter, audit::index::Direction::newest_first, note);
  };
  EGRET_ASSIGN(const bool indexed, log.use_kept_index(work));
  if (!indexed) EGRET_TRY(read_each_event(log.home(), filter, note));
  return run;
}

// It says where the agent could write, and which denials are expected. A draft may be on its way
// into the very file, which is empty by now, so a discovered one that fails is done without.
Result<PolicyFile> policy_beside_draft(const Globals& globals) {
  const auto path = find_policy(globals);
  if (globals.policy_file)
    return path ? load_unsigned_policy_at(**path, false, false) : path.error();
  auto file = path && *path ? load_unsigned_policy_at(**path, true, false) : Error{};
  return file ? std::move(*file) : PolicyFile{};
}

Result<std::vector<policy::Policy>> presets_on_offer(const PolicyFile& beside) {
  std::vector<policy::Policy> offers;
  for (const std::string_view name : policy::Preset::names()) {
    PolicyFile file{
        .path = beside.path, .discovered = beside.discovered, .sandbox = beside.sandbox};
    EGRET_ASSIGN(policy::Preset preset, policy::Preset::named(name));
    file.policy.add_preset(std::move(preset));
    // A preset that fails on this machine would fail in the draft too.
    const Status added = add_preset_mirrors(file);
    if (added) offers.push_back(std::move(file.policy));
    if (!added) debug(added.error().message);
  }
  return offers;
}

// The first few of many names.
class SomeNames {
 public:
  void add(std::string_view name) {
    if (names_.size() <= most_names_in_comment) names_.emplace(name.substr(0, 255));
  }

  // For a comment, in which only a plain word is safe from every editor and parser.
  std::string text() const {
    std::vector<std::string> shown(names_.begin(), names_.end());
    for (std::string& name : shown)
      std::ranges::replace_if(
          name, [](char c) { return c < ' ' || c > '~'; }, '?');
    if (shown.size() > most_names_in_comment) shown.back() = "and more";
    return fmt::to_string(fmt::join(shown, ", "));
  }

 private:
  std::set<std::string> names_;
};

// What one reading of the log found, beside the calls to draft from.
struct DraftBasis {
  SomeNames runs;
  SomeNames agents;
  std::map<std::string, SomeNames> hosts_by_credential;
  std::size_t calls = 0;
  std::size_t with_findings = 0;
  std::size_t refused = 0;
  std::size_t quiet = 0;
  std::size_t unreadable = 0;

  void take(const audit::Event& event, const policy::Policy& beside,
            const policy::WantedSink& sink) {
    auto call = call_in(event);
    if (!call) return;
    ++calls;
    runs.add(event.text("run"));
    agents.add(event.text("agent"));
    const bool was_denied = audit::denials_in(event) > 0;
    if (!event.texts("findings").empty()) {
      ++with_findings;
    } else if (was_denied && (event.text("reason") != "no_rule" || is_by_base(event))) {
      ++refused;
    } else if ((was_denied || audit::is_observed(event)) && !call->local_server &&
               beside.quiet.match(call->query()) != nullptr) {
      ++quiet;
    } else {
      for (const std::string& name : event.texts("credentials"))
        hosts_by_credential[name].add(event.text("host"));
      // The gateway lets it pass only if each of its methods is allowed.
      std::vector<std::string> methods = std::exchange(call->other_methods, {});
      methods.push_back(call->method);
      for (std::string& method : methods) {
        call->method = std::move(method);
        sink({*call, was_denied, std::string(event.text("preset"))});
      }
    }
  }
};

void print_omissions(const DraftBasis& basis, Draft& draft) {
  const auto omission = [](std::size_t count, std::string_view which) {
    if (count == 0) return;
    print("# Left out: {} {}.", counted(count, "request"), which);
    say("left out {} {}", counted(count, "request"), which);
  };
  omission(basis.with_findings, "with a finding; `egret audit report` has more");
  omission(basis.refused, "that a deny rule or another check refused; see `egret audit --deny`");
  omission(basis.quiet, "that `quiet` expects to be denied");
  omission(draft.gaps[Draft::Gap::unread],
           "of which the log has too little, such as a push with no refs; use `mode: observe`");
  omission(draft.gaps[Draft::Gap::unspeakable], "that no rule can allow without allowing more");
  omission(draft.gaps[Draft::Gap::too_many], "past a draft's limits; draft from fewer");
}

void print_draft(const DraftBasis& basis, Draft draft) {
  constexpr std::size_t worth_a_hint = 20;
  print("# Drafted from {} of {}, in run {}.", counted(draft.covered, "request"),
        basis.agents.text(), basis.runs.text());
  print(
      "# The agent chose them, so read each rule. Only `allow` is drafted: keep your other keys.");
  print_omissions(basis, draft);
  for (const auto& [name, count] : draft.wide_presets) {
    if (count < worth_a_hint) continue;
    print("# `preset: {}` would cover {} of them, and the same for every other account there.",
          name, count);
  }
  const std::string yaml = draft.yaml();
  print_line(std::string_view(yaml).substr(0, yaml.size() - 1));
  if (!basis.hosts_by_credential.empty())
    print("\n# These `credentials` were used, on these hosts:");
  for (const auto& [credential, hosts] : basis.hosts_by_credential) {
    SomeNames name;
    name.add(credential);
    print("#   {}: {{hosts: [{}]}}", name.text(), hosts.text());
  }
}

Result<int> suggest_policy(const Globals& globals, const FilterOptions& options) {
  EGRET_ASSIGN(audit::Filter filter, options.filter());
  EGRET_ASSIGN(const auto log, LogSource::open(options, globals, filter));
  EGRET_ASSIGN(const PolicyFile beside, policy_beside_draft(globals));
  if (filter.runs.empty() && !filter.since && !filter.until) {
    EGRET_ASSIGN(std::string run, latest_calling_run(log, filter));
    filter.runs.push_back(std::move(run));
  }
  // The log is read twice, and may be growing.
  if (!filter.until && !options.log) filter.until = audit::current_time();

  DraftBasis basis;
  const auto calls = [&](const policy::WantedSink& sink) -> Status {
    basis = {};
    const auto take = [&](const audit::Event& event) { basis.take(event, beside.policy, sink); };
    EGRET_ASSIGN(basis.unreadable, read_each_event(log.home(), filter, take));
    return {};
  };
  EGRET_ASSIGN(const auto offers, presets_on_offer(beside));
  EGRET_ASSIGN(Draft draft, Draft::of(calls, offers));
  warn_of_unreadable_lines(basis.unreadable);
  if (basis.calls == 0) {
    say("the log has no request{}; record some with `egret run`, under `mode: observe`",
        options == FilterOptions{.log = options.log} ? "" : " that matches");
    return exit_negative;
  }
  print_draft(basis, std::move(draft));
  return exit_success;
}

}  // namespace

Command policy_suggest_command() {
  const auto options = std::make_shared<FilterOptions>();
  return {.name = "suggest",
          .summary = "Draft a policy that covers the latest run, or the requests that you choose",
          .parameters = options->parameters(),
          .run = [options](const Globals& globals) { return suggest_policy(globals, *options); }};
}

}  // namespace egret::cli
