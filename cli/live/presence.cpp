#include "cli/live/presence.h"

#include <array>
#include <climits>

#include "audit/timestamp.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/live/answering.h"

namespace egret::cli {
namespace {

// A kill is told of when the run has ended.
void say_news(const proxy::News& news) {
  if (news.details.text("action") == "kill") return;
  const std::string hint =
      news.kind == proxy::News::Kind::approval
          ? fmt::format("; answer with `egret approve {0}` or `egret deny {0}`",
                        news.details.text("id"))
          : "";
  say("{}: {}{}", printable(news.agent), printable(news.text), hint);
}

control::Notifier::Ways ways_of_notifying(const Path& state_folder, bool has_console) {
  const auto answer = [state_folder](const std::string& id, const std::string& choice) -> Status {
    EGRET_ASSIGN(const Answered answered,
                 answer_request(state_folder, id, choice, {"a reader of the ntfy topic", "ntfy"}));
    for (const std::string& warning : answered.warnings) say("warning: {}", printable(warning));
    return {};
  };
  const auto show = [has_console](const proxy::News& news) {
    if (has_console) say_news(news);
  };
  return {answer,
          show,
          [](std::string_view cause) { say("warning: {}", printable(cause)); },
          {agent_may_have_written, agent_could_write_in}};
}

}  // namespace

Presence::Presence(const Path& state_folder, const RunLog& log, const LiveAgents& agents,
                   control::Message details, bool has_console)
    : state_folder_(state_folder),
      agents_(agents),
      has_console_(has_console),
      details_(std::move(details)),
      overseer_(log.id(), agents.newsdesk(), ways_of_notifying(state_folder, has_console)) {
  details_.set("started", audit::timestamp(audit::current_time()));
}

control::LiveRun Presence::entry() {
  control::LiveRun run = agents_.describe();
  run.details = details_;
  run.details.set("rows", overseer_.rows());
  return run;
}

Status Presence::enter() {
  overseer_.adopt(agents_.wards());
  EGRET_ASSIGN(registration_, control::Registration::open(state_folder_, entry()));
  return {};
}

Status Presence::update() {
  overseer_.adopt(agents_.wards());
  describe_to_fleet();
  return registration_ ? registration_->update(entry()) : Status();
}

void Presence::start_overseeing(control::Overseer::Ways ways) {
  overseer_.start(registration_ ? registration_->urgent_listener().get() : -1, std::move(ways));
  if (agents_.member() == nullptr) return;
  const auto tell = [this](std::string_view change, std::string_view detail) {
    agents_.newsdesk()->log().record("", "fleet", {{"change", change}, {"detail", detail}});
    if (has_console_) change == "restored" ? say("the fleet's database is back") : complain(detail);
  };
  describe_to_fleet();
  agents_.member()->start({std::bind_front(&control::Overseer::take_order, &overseer_), tell});
}

void Presence::stop_overseeing() {
  if (agents_.member() != nullptr) agents_.member()->stop();
  overseer_.stop();
}

// How to start it again is for this machine alone.
void Presence::describe_to_fleet() {
  if (agents_.member() == nullptr) return;
  control::Message shared;
  for (auto& [name, value] : entry().as_entry().take_members()) {
    if (!name.starts_with("restart_")) shared.set(name, std::move(value));
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), host.size() - 1);
  shared.set("host", host.data());
  agents_.member()->describe(std::move(shared));
}

void Presence::leave(std::string state, int exit_status) {
  details_.set("state", std::move(state));
  details_.set("exit_status", exit_status);
  details_.set("ended", audit::timestamp(audit::current_time()));
  describe_to_fleet();
  if (const Status shipped = agents_.member() != nullptr ? agents_.member()->finish() : Status();
      !shipped) {
    say("warning: the fleet lacks the end of this run's log, since {}. The next gateway of this "
        "state "
        "folder sends it, and so does `egret fleet ship`",
        shipped.error().message);
  }
  if (!registration_) return;
  if (const Status kept = registration_->record_end(entry()); !kept)
    debug("`egret ps --all` will not list this run: " + kept.error().message);
  registration_.reset();
}

}  // namespace egret::cli
