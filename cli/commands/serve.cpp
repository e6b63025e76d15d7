#include <sched.h>

#include <algorithm>
#include <memory>

#include "audit/time_range.h"
#include "base/byte_size.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/policy_set.h"
#include "cli/serve/listeners.h"
#include "cli/serve/service.h"
#include "cli/serve/stdout_copy.h"
#include "proxy/limits.h"

namespace egret::cli {
namespace {

constexpr std::size_t max_threads = 256;

Result<std::size_t> chosen_threads(const ServeOptions& options) {
  if (!options.threads) {
    cpu_set_t usable{};
    if (::sched_getaffinity(0, sizeof usable, &usable) != 0)
      return max_threads;  // Too many to list.
    return std::min(static_cast<std::size_t>(CPU_COUNT(&usable)), max_threads);
  }
  const std::size_t count = parse_number<std::size_t>(*options.threads).value_or(0);
  if (count < 1 || count > max_threads)
    return error("--threads takes a number from 1 to {}", max_threads);
  return count;
}

Result<std::size_t> chosen_agent_memory(const ServeOptions& options) {
  if (!options.agent_memory) return std::size_t{proxy::limits::agent_memory};
  const auto size = parse_byte_size(*options.agent_memory);
  if (!size) return error("--agent-memory: {}", size.error().message);
  if (*size < proxy::limits::least_agent_memory)
    return error("--agent-memory takes at least {}MiB", proxy::limits::least_agent_memory >> 20);
  return std::size_t{*size};
}

Result<std::chrono::seconds> chosen_drain_time(const ServeOptions& options) {
  constexpr std::chrono::hours longest{24};
  if (options.drain == "0") return std::chrono::seconds(0);
  auto time = parse_duration(options.drain.value_or("30s"));
  if (!time) return error("--drain: {}", time.error().message);
  if (*time > longest) return error("--drain takes at most 24h");
  return time;
}

Status begin_serve_log(RunLog& log, const LiveAgents& agents,
                       const std::vector<proxy::Entrance>& entrances) {
  std::vector<std::string> names;
  for (const LiveAgents::Entry& entry : agents.entries()) {
    log.note_credentials(*entry.agent, nullptr);
    names.push_back(entry.file.agent);
  }
  std::vector<std::string> addresses;
  for (const proxy::Entrance& entrance : entrances) {
    if (entrance.kind != proxy::Entrance::Kind::dns_datagrams)
      addresses.push_back(entrance.address.text());
  }
  EGRET_TRY(log.note_start({{"agents", names}, {"listeners", addresses}}));
  for (const LiveAgents::Entry& entry : agents.entries()) log.note_policy(entry.file, "applied");
  return {};
}

// The listeners come before the credentials, so that a port in use is told of before any prompt.
Result<proxy::OpenEntrances> gather_agents(const Globals& globals, const ServeOptions& options,
                                           const std::string& run, LiveAgents& agents) {
  EGRET_ASSIGN(auto policies, load_trusted_policies(globals));
  std::vector<std::string> names;
  for (const PolicyFile& policy : policies) names.push_back(policy.agent);
  EGRET_ASSIGN(const ListenerPlan plan, plan_listeners(options, names));
  EGRET_ASSIGN(auto listeners, open_listeners(plan));
  for (const std::string& warning : plan.warnings) say("warning: {}", warning);
  EGRET_TRY(agents.join_fleet(policies.front(), run));
  for (PolicyFile& policy : policies) {
    EGRET_TRY(complete_for_serve(policy, listeners.entrances));
    for (const std::string& warning : policy.warnings) say("warning: {}", warning);
    EGRET_TRY(agents.add(std::move(policy)));
  }
  return listeners;
}

Result<int> serve(const Globals& globals, const ServeOptions& options) {
  const std::string format = options.log_format.value_or("text");
  if (format != "text" && format != "json") return error("--log-format takes text or json");
  if (format == "json") use_json_messages();
  EGRET_ASSIGN(const std::size_t threads, chosen_threads(options));
  EGRET_ASSIGN(const std::size_t agent_memory, chosen_agent_memory(options));
  EGRET_ASSIGN(const auto drain_time, chosen_drain_time(options));
  EGRET_ASSIGN(const Path state, open_state_folder());
  proxy::limits::raise_descriptor_limit();

  LiveAgents agents(state, true);
  const std::string run = RunLog::new_id();
  EGRET_ASSIGN(auto listeners, gather_agents(globals, options, run, agents));
  EGRET_ASSIGN(const auto authority, agents.keys().authority());

  std::optional<StdoutCopy> copy;
  const PolicyFile& first = agents.entries().front().file;
  EGRET_ASSIGN(const auto log,
               RunLog::open(state, agents.entries().size() == 1 ? first.agent : "", {}, run));
  if (options.audit_stdout)
    log->book().open("").chain.copy_to(std::bind_front(&StdoutCopy::add, &copy.emplace()));
  EGRET_TRY(begin_serve_log(*log, agents, listeners.entrances));

  Presence presence(state, *log, agents, {}, true);
  const Status served = Service({globals, options, state, authority, agents, *log, presence,
                                 threads, agent_memory, drain_time})
                            .run(std::move(listeners));
  const int status = served ? exit_success : exit_invalid;
  const bool stopped = presence.was_asked_to_stop();
  const Status sealed = log->seal(status, stopped ? "stopped" : "");
  presence.leave(stopped ? "stopped" : "exited", status);
  if (!served) return served.error();
  if (!sealed) complain(sealed.error().message);
  return sealed ? exit_success : exit_negative;
}

}  // namespace

Command serve_command() {
  const auto options = std::make_shared<ServeOptions>();
  return {.name = "serve",
          .summary = "Run the gateway alone, for clients that are pointed at it",
          .parameters = options->parameters(),
          .run = [options](const Globals& globals) { return serve(globals, *options); },
          .many_policies = true};
}

}  // namespace egret::cli
