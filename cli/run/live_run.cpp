#include "cli/run/live_run.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "base/thread.h"
#include "cli/console.h"
#include "cli/preset_mirrors.h"
#include "cli/run/command_gate.h"
#include "cli/tunnel_check.h"

namespace egret::cli {

Status add_run_options(PolicyFile& policy, const RunOptions& options) {
  for (const std::string& text : options.allow) EGRET_TRY(policy.policy.allow_typed(text));
  if (!options.allow.empty()) EGRET_TRY(check_tunnels(policy));
  for (const std::uint16_t port : policy.sandbox.host_ports) policy.policy.allow_host_port(port);
  EGRET_TRY(policy.policy.upstream.proxies.adopt(variable));
  return add_preset_mirrors(policy, options.workspace);
}

RunKeeper::RunKeeper(LiveAgents& agents, RunLog& log, Presence& presence,
                     proxy::GatewayThread& gateway, const RunOptions& options)
    : agents_(agents),
      presence_(presence),
      gateway_(gateway),
      options_(options),
      first_(agents.entries().front().file),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw std::system_error(errno, std::generic_category(), "eventfd");
  const auto files = [this] {
    return PolicyListing{std::vector<Path>(first_.path ? 1 : 0, first_.snapshot.named_as)};
  };
  const auto complete = [this, &options](PolicyFile& policy) -> Status {
    EGRET_TRY(fit_to_sandbox(policy));
    return add_run_options(policy, options);
  };
  const auto apply = [this] {
    if (const Status listed = presence_.update(); !listed) debug(listed.error().message);
    const LiveAgents::Entry& entry = agents_.entries().front();
    gateway_.adopt(entry.agent);
    if (gate_) gate_->adopt({entry.file.commands, entry.agent});
  };
  agents.go_live(log, {files, complete, apply});
}

Status RunKeeper::start(sandbox::Sandbox& box, const sandbox::SandboxPlan& plan) {
  if (first_.commands.need_gate()) {
    EGRET_TRY(check_command_gate(first_.commands, plan.backend));
    EGRET_ASSIGN(sandbox::Channel channel, box.open_gate());
    gate_ = std::make_unique<CommandGate>(
        std::move(channel), plan,
        CommandGate::Terms{first_.commands, agents_.entries().front().agent});
  }
  if (Status entered = presence_.enter(); !entered) {
    if (options_.detach || options_.name) return entered;
    say("warning: `egret kill`, `egret reload` and `egret allow` will not reach this run: {}",
        entered.error().message);
  }
  presence_.start_overseeing({[this] { gateway_.review(); }, [&box] { box.kill(); }});
  thread_ = thread_without_signals([this] { keep(); });
  return {};
}

RunKeeper::~RunKeeper() {
  ::eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
  gate_.reset();
  presence_.stop_overseeing();
}

Status RunKeeper::fit_outlets(const PolicyFile& policy) const {
  const auto hidden = first_.alerts.secrets();
  for (const vault::CredentialSpec& spec : policy.alerts.secrets()) {
    const auto is_it = [&spec](const auto& other) {
      return other.source.text() == spec.source.text();
    };
    if (spec.source.kind == vault::Source::Kind::vault || std::ranges::any_of(hidden, is_it))
      continue;
    return error(
        "{} is not hidden from this run; keep that secret in the vault, or start a new run",
        printable(spec.source.text()));
  }
  return {};
}

void RunKeeper::fit_limits(PolicyFile& policy) const {
  policy::Limits& limits = policy.policy.limits;
  const policy::Limits& first = first_.policy.limits;
  const auto amount = [](const std::optional<policy::Cap>& cap) { return cap ? cap->amount : 0; };
  if (amount(limits.memory) != amount(first.memory) || amount(limits.pids) != amount(first.pids) ||
      (limits.kills != first.kills && (first.memory || first.pids))) {
    policy.warnings.emplace_back(
        "the changes that concern max_memory and max_pids wait for the next run");
  }
  limits.memory = first.memory;
  limits.pids = first.pids;
}

// A gate can only be put up before anything runs.
void RunKeeper::fit_commands(PolicyFile& policy) const {
  if (policy.commands.need_gate() && !first_.commands.need_gate()) {
    policy.warnings.emplace_back(
        "this run began with nothing under `commands`, so that section waits for the next run");
  }
}

// The sandbox has the variables that it was made with, and hides only the sources that it knew of.
Status RunKeeper::fit_to_sandbox(PolicyFile& policy) const {
  std::vector<vault::CredentialSpec> kept;
  for (vault::CredentialSpec& spec : policy.credentials) {
    const auto known =
        std::ranges::find(first_.credentials, spec.name, &vault::CredentialSpec::name);
    if (known == first_.credentials.end()) {
      policy.warnings.push_back(
          fmt::format("the new credential {} waits for the next run", spec.name));
    } else if (!known->has_same_sources(spec)) {
      return error("the source of {} cannot change during a run", spec.name);
    } else {
      kept.push_back(std::move(spec));
    }
  }
  policy.credentials = std::move(kept);
  EGRET_TRY(fit_outlets(policy));
  fit_limits(policy);
  fit_commands(policy);

  if (policy.sandbox_outline != first_.sandbox_outline) {
    policy.warnings.emplace_back("the changes under `sandbox` wait for the next run");
  }
  std::erase_if(policy.sandbox.host_ports, [this](std::uint16_t port) {
    return std::ranges::count(first_.sandbox.host_ports, port) == 0;
  });
  return {};
}

control::Message RunKeeper::answer(const control::Message& request) {
  if (request.text("command") == "reload") return agents_.answer_reload(request).as_answer();
  if (request.text("command") == "revoke") return agents_.answer_revoke(request).as_answer();
  return LiveAgents::Report::unknown_command().as_answer();
}

void RunKeeper::keep() {
  using Clock = std::chrono::steady_clock;
  std::array<pollfd, 2> events{{{stop_.get(), POLLIN, 0}, {presence_.listener(), POLLIN, 0}}};
  for (auto next_look = Clock::now(); events[0].revents == 0;) {
    if (events[1].revents != 0) {
      control::answer_caller(presence_.listener(), std::bind_front(&RunKeeper::answer, this));
    }
    if (Clock::now() >= next_look) {
      // The terminal is the agent's, so only what stops its requests is said there.
      for (const std::string& cause : agents_.follow_credentials().errors) complain(cause);
      next_look = Clock::now() + FileWatch::interval;
    }
    ::poll(events.data(), events.size(), FileWatch::interval.count());
  }
}

}  // namespace egret::cli
