#include "control/runs.h"

#include <pwd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/environment.h"
#include "base/text.h"

namespace egret::control {
namespace {

constexpr std::chrono::seconds urgent_answer_time{3};

Message asking_for(std::string command) {
  Message question;
  question.set("command", std::move(command));
  return question;
}

bool is_suspended(const Path& state_folder, const LiveRun& run) {
  const auto peer = process_of(state_folder, run);
  return peer && peer->is_suspended();
}

Result<Message> urge(const Path& state_folder, const LiveRun& run, const Message& order) {
  EGRET_ASSIGN(Message answer, call(urgent_socket(state_folder, run), order, urgent_answer_time));
  return as_outcome(std::move(answer));
}

// A suspended run is woken to hear it.
Status give(const Path& state_folder, const Target& target, Message order) {
  order.set("agent", target.agent);
  if (const auto peer = process_of(state_folder, target.run); peer && peer->is_suspended())
    EGRET_TRY(peer->signal(SIGCONT));
  const auto answer = urge(state_folder, target.run, order);
  if (answer || !is_live(state_folder, target.run)) return {};
  return Error{fmt::format("{}: {}", target.text(), answer.error().message), answer.error().code};
}

// What the run says of its agents now or, failing that, what its entry does.
std::vector<Message> agent_rows(const Path& state_folder, const LiveRun& run) {
  std::string state(run.details.text("state"));
  if (state.empty() && is_suspended(state_folder, run)) state = "suspended";
  if (state.empty()) {
    const auto answer = urge(state_folder, run, asking_for("status"));
    if (answer) return parse_each(answer->texts("rows"));
    state = is_live(state_folder, run) ? "unresponsive" : "stopping";
  }
  auto rows = parse_each(run.details.texts("rows"));
  for (Message& row : rows) row.set("state", state);
  return rows;
}

}  // namespace

Message order_from(const Actor& actor, std::string command) {
  Message order = asking_for(std::move(command));
  order.set("by", actor.by);
  order.set("via", actor.via);
  return order;
}

std::vector<Message> parse_each(std::span<const std::string> lines) {
  std::vector<Message> messages;
  for (const std::string& line : lines) {
    if (auto message = Message::parse(line)) messages.push_back(std::move(*message));
  }
  return messages;
}

Message status_row(const LiveRun& run, const Message& of_agent) {
  Message row;
  const auto copy = [&row](const Message& from, std::string_view name,
                           const Message::Value& usual = Message::Json()) {
    const Message::Value* value = from.find(name);
    row.set(name, value != nullptr ? *value : usual);
  };
  row.set("run", run.id);
  copy(of_agent, "agent");
  copy(run.details, "name");
  copy(of_agent, "state");
  copy(of_agent, "credentials", std::vector<std::string>());
  row.set("kind", run.command);
  row.set("detached", flag(is_flagged(run.details, "detached")));
  row.set("policy", Message::Json());
  if (const auto policy = run.policy_of(of_agent.text("agent")))
    row.set("policy", policy->native());
  row.set("command", list_in(run.details, "shown_command"));
  for (const char* name : {"backend", "started", "ended", "exit_status"}) copy(run.details, name);
  for (const char* name : {"cause", "requests", "denied", "held"}) copy(of_agent, name);
  copy(of_agent, "budgets", json_list({}));
  return row;
}

Result<Message> as_outcome(Message answer) {
  if (answer.texts("errors").empty()) return answer;
  return Error{answer.texts("errors").front(), static_cast<int>(answer.number("code").value_or(0))};
}

Error no_such_request(std::string_view id) {
  return {
      fmt::format(R"(no request waits under the id "{}"; `egret approvals` lists those that do)",
                  printable(id)),
      ENOENT};
}

Actor Actor::user(std::string via) {
  std::array<char, 4096> space{};
  passwd account{};
  passwd* found = nullptr;
  ::getpwuid_r(::getuid(), &account, space.data(), space.size(), &found);
  std::string name = found != nullptr ? found->pw_name : fmt::format("uid {}", ::getuid());
  if (const auto caller = variable("SUDO_USER")) name = fmt::format("{} as {}", *caller, name);
  return {std::move(name), std::move(via)};
}

std::string Target::text() const {
  return printable(agent.empty() ? "run " + run.id : fmt::format("{} of run {}", agent, run.id));
}

std::vector<Target> targets_named(std::span<const LiveRun> runs, std::string_view name) {
  std::vector<Target> by_name;
  std::vector<Target> by_agent;
  for (const LiveRun& run : runs) {
    if (run.id == name) return {{run}};
    if (!name.empty() && run.details.text("name") == name) by_name.push_back({run});
    if (std::ranges::count(run.agents, name) > 0)
      by_agent.push_back({run, std::string(run.is_served() ? name : "")});
  }
  return by_name.empty() ? by_agent : by_name;
}

Result<std::vector<Target>> live_targets_named(const Path& state_folder, std::string_view name) {
  EGRET_ASSIGN(const auto live, live_runs(state_folder));
  if (auto targets = targets_named(live, name); !targets.empty()) return targets;
  EGRET_ASSIGN(const auto all, all_runs(state_folder));
  if (const auto past = targets_named(all, name); !past.empty())
    return Error{fmt::format("{} has already ended", past.back().text()), ENOENT};
  return Error{fmt::format(R"(no live run has the id, name or agent "{}"; `egret ps` lists them)",
                           printable(name)),
               ENOENT};
}

Result<Target> one_target_named(const Path& state_folder, std::string_view name) {
  EGRET_ASSIGN(const auto runs, all_runs(state_folder));
  const auto all = targets_named(runs, name);
  if (all.empty()) {
    return Error{
        fmt::format(R"(no run has the id, name or agent "{}"; `egret ps --all` lists them)",
                    printable(name)),
        ENOENT};
  }
  auto live = all;
  std::erase_if(live, [](const Target& target) { return target.run.has_ended(); });
  if (live.size() > 1)
    return error(R"({} live runs go by "{}"; give the id of one, from `egret ps`)", live.size(),
                 printable(name));
  return live.empty() ? all.back() : live.front();
}

// If a run's own process cannot act, its death has the helper end the sandbox.
Status kill(const Path& state_folder, const Target& target, const Actor& actor) {
  Status given = give(state_folder, target, order_from(actor, "kill"));
  if (given || target.is_served()) return given;
  const auto peer = process_of(state_folder, target.run);
  return peer && peer->signal(SIGKILL) ? Status() : given;
}

Status stop(const Path& state_folder, const Target& target, const Actor& actor,
            std::chrono::seconds grace) {
  Message order = order_from(actor, "stop");
  order.set("grace", grace.count());
  return give(state_folder, target, std::move(order));
}

Status resume(const Path& state_folder, const Target& target, const Actor& actor) {
  return give(state_folder, target, order_from(actor, "resume"));
}

Status await_end(const Path& state_folder, const LiveRun& run, std::chrono::seconds grace) {
  constexpr std::chrono::seconds time_to_tidy_up{90};  // Longer than an engine or a drain takes.
  using Clock = std::chrono::steady_clock;
  for (const auto start = Clock::now(); is_live(state_folder, run);) {
    const auto waited = Clock::now() - start;
    if (waited > grace + time_to_tidy_up)
      return Error{fmt::format("run {} has not ended yet", printable(run.id)), ETIMEDOUT};
    std::this_thread::sleep_for(std::clamp<Clock::duration>(
        waited / 10, std::chrono::milliseconds(1), std::chrono::milliseconds(100)));
  }
  return {};
}

Result<std::vector<Message>> status_rows(const Path& state_folder, bool with_history) {
  EGRET_ASSIGN(auto runs, with_history ? all_runs(state_folder) : live_runs(state_folder));
  std::ranges::stable_sort(runs, {},
                           [](const LiveRun& run) { return run.details.text("started"); });
  std::vector<Message> rows;
  for (const LiveRun& run : runs) {
    for (const Message& of_agent : agent_rows(state_folder, run))
      rows.push_back(status_row(run, of_agent));
  }
  return rows;
}

// A run that does not answer sends nothing either.
Result<std::vector<Message>> held_requests(const Path& state_folder) {
  EGRET_ASSIGN(const auto runs, live_runs(state_folder));
  std::vector<Message> held;
  for (const LiveRun& run : runs) {
    if (is_suspended(state_folder, run)) continue;
    const auto answer = urge(state_folder, run, asking_for("approvals"));
    if (answer) std::ranges::move(parse_each(answer->texts("rows")), std::back_inserter(held));
  }
  std::ranges::stable_sort(held, {}, [](const Message& one) { return one.text("time"); });
  return held;
}

Result<HeldRequest> find_held(const Path& state_folder, std::string_view id,
                              std::string_view choice) {
  EGRET_ASSIGN(const auto runs, live_runs(state_folder));
  Message question = asking_for("check_answer");
  question.set("id", std::string(id));
  question.set("choice", std::string(choice));
  for (const LiveRun& run : runs) {
    if (is_suspended(state_folder, run)) continue;
    auto shown = urge(state_folder, run, question);
    if (shown) return HeldRequest{run, std::move(*shown)};
    if (shown.error().code == EALREADY || shown.error().code == EINVAL) return shown.error();
  }
  return no_such_request(id);
}

Status answer_held(const Path& state_folder, const HeldRequest& held, std::string_view choice,
                   const Actor& actor) {
  Message order = order_from(actor, "answer");
  order.set("id", std::string(held.shown.text("id")));
  order.set("choice", std::string(choice));
  EGRET_TRY(urge(state_folder, held.run, order));
  return {};
}

}  // namespace egret::control
