#include "cli/live/presence.h"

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
  return registration_ ? registration_->update(entry()) : Status();
}

void Presence::start_overseeing(control::Overseer::Ways ways) {
  overseer_.start(registration_ ? registration_->urgent_listener().get() : -1, std::move(ways));
}

void Presence::leave(std::string state, int exit_status) {
  if (!registration_) return;
  details_.set("state", std::move(state));
  details_.set("exit_status", exit_status);
  details_.set("ended", audit::timestamp(audit::current_time()));
  if (const Status kept = registration_->record_end(entry()); !kept)
    debug("`egret ps --all` will not list this run: " + kept.error().message);
  registration_.reset();
}

}  // namespace egret::cli
