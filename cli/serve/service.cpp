#include "cli/serve/service.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"
#include "cli/console.h"
#include "cli/live/live_client.h"
#include "cli/policy_set.h"
#include "cli/serve/listeners.h"
#include "cli/serve/supervisor.h"

namespace egret::cli {
namespace {

const LiveAgents::Report& tell_operator(const LiveAgents::Report& report) {
  std::ranges::for_each(report.messages, say_line);
  std::ranges::for_each(report.errors, complain);
  return report;
}

}  // namespace

Status Service::run(proxy::OpenEntrances listeners) {
  EGRET_ASSIGN(const Fd signals, queue_service_signals());
  EGRET_TRY(start(std::move(listeners)));
  announce();
  notify_supervisor("READY=1");
  serve_until_stopped(signals);
  notify_supervisor("STOPPING=1");
  drain(signals);
  return {};
}

Status Service::start(proxy::OpenEntrances listeners) {
  listeners_ = listeners.entrances;
  // A discovered policy stays the one that was found, even if a nearer one appears.
  const PolicyFile& first = parts_.agents.entries().front().file;
  const auto files = [this, found = first.discovered ? first.snapshot.named_as : Path()] {
    return found.empty() ? list_policies(parts_.globals) : PolicyListing{{found}};
  };
  const auto complete = [this](PolicyFile& policy) {
    return complete_for_serve(policy, listeners_);
  };
  parts_.agents.go_live(parts_.log, {files, complete, [this] { apply(); }});

  EGRET_TRY(derive_passwords());
  EGRET_TRY(export_files());
  EGRET_TRY(parts_.presence.enter());
  sidecar_ =
      std::make_unique<proxy::Sidecar>(std::move(listeners), make_roster(), parts_.log.book(),
                                       parts_.authority, parts_.threads, parts_.agent_memory);
  parts_.presence.start_overseeing({.review = [this] { sidecar_->review(); }});
  publish_readings();
  return {};
}

// `listening on` is what scripts wait for, so it comes last.
void Service::announce() const {
  using Kind = proxy::Entrance::Kind;
  for (const LiveAgents::Entry& entry : parts_.agents.entries()) {
    say("run {}: serving {} from {} (sha256 {})", parts_.log.id(), printable(entry.file.agent),
        printable(entry.file.snapshot.named_as.native()), entry.file.digest);
    if (const auto halt = entry.agent->oversight->kill_switch.objection())
      say("warning: {}, so it is refused until `egret restart {}`", halt->detail,
          printable(shell_quote(entry.file.agent)));
  }
  for (const proxy::Entrance& listener : listeners_) {
    if (listener.kind == Kind::admin)
      say("health and metrics at http://{}", listener.address.text());
    if (listener.kind != Kind::dns_datagrams) continue;
    say("DNS, HTTP and HTTPS for {} at {}", printable(listener.door.owner),
        listener.address.address.text());
  }
  const bool plain = !parts_.options.audit_stdout && parts_.options.log_format != "json";
  for (const proxy::Entrance& listener : listeners_) {
    if (listener.kind == Kind::proxy)
      (plain ? print_line : say_line)("listening on " + listener.address.text());
  }
  if (const Status flushed = finish_output(); !flushed) say("warning: {}", flushed.error().message);
}

void Service::serve_until_stopped(const Fd& signals) {
  for (auto next_look = net::Clock::now();;) {
    if (net::Clock::now() >= next_look) {
      if (!parts_.options.no_watch) tell_operator(parts_.agents.follow_policies());
      tell_operator(parts_.agents.follow_credentials());
      next_look = net::Clock::now() + FileWatch::interval;
    }
    const auto signal = attend(signals, FileWatch::interval);
    if (signal && *signal != SIGHUP) return;
    if (signal) tell_operator(parts_.agents.reload());
  }
}

void Service::drain(const Fd& signals) {
  constexpr std::chrono::milliseconds step{20};
  sidecar_->begin_draining();
  say("stopping, with {} in progress", counted(sidecar_->requests_in_progress(), "request"));
  const net::Time deadline = net::Clock::now() + parts_.drain_time;
  while (net::Clock::now() < deadline && !sidecar_->wait_until_drained(step)) {
    tell_operator(parts_.agents.follow_fleet());
    if (attend(signals, {}).value_or(SIGHUP) != SIGHUP) break;
  }
  if (const std::size_t left = sidecar_->requests_in_progress(); left > 0) {
    say("warning: cutting off {}", counted(left, "request"));
  }
}

// Answers a caller, or gives a signal, if either comes in time.
std::optional<int> Service::attend(const Fd& signals, std::chrono::milliseconds patience) {
  const int callers = parts_.presence.listener();
  std::array<pollfd, 2> events{{{signals.get(), POLLIN, 0}, {callers, POLLIN, 0}}};
  ::poll(events.data(), events.size(), static_cast<int>(patience.count()));
  if (events[1].revents != 0)
    control::answer_caller(callers, std::bind_front(&Service::answer, this));
  return take_signal(signals);
}

control::Message Service::answer(const control::Message& request) {
  const std::string_view command = request.text("command");
  if (command == "reload") return tell_operator(parts_.agents.answer_reload(request)).as_answer();
  if (command == "revoke") return tell_operator(parts_.agents.answer_revoke(request)).as_answer();
  LiveAgents::Report report;
  if (command == "health") {
    if (const Status ready = sidecar_->readiness(); !ready) report.errors = {ready.error().message};
    return report.as_answer();
  }
  if (command != "client") return LiveAgents::Report::unknown_command().as_answer();
  for (const LiveAgents::Entry& entry : parts_.agents.entries()) {
    if (entry.file.agent == request.text("agent"))
      return client_as_message(client_of(*entry.agent));
  }
  report.errors = {"it no longer has that agent"};
  return report.as_answer();
}

// An agent whose password cannot be had is left out, which refuses it. The others carry on.
void Service::apply() {
  const Status derived = derive_passwords();
  const Status listed = parts_.presence.update();
  sidecar_->adopt(make_roster());
  publish_readings();
  for (const Status& told : {derived, listed, export_files()}) {
    if (!told) complain(told.error().message);
  }
}

Status Service::derive_passwords() {
  for (const LiveAgents::Entry& entry : parts_.agents.entries()) {
    const std::string& name = entry.file.agent;
    if (passwords_.contains(name)) continue;
    EGRET_ASSIGN(std::string password, parts_.agents.keys().proxy_password(name));
    parts_.log.book().open(name).chain.conceal("proxy_password", Secret(password));
    passwords_.emplace(name, std::move(password));
  }
  return {};
}

std::shared_ptr<const proxy::Roster> Service::make_roster() const {
  auto roster = std::make_shared<proxy::Roster>();
  for (const LiveAgents::Entry& entry : parts_.agents.entries()) {
    const auto password = passwords_.find(entry.file.agent);
    if (password != passwords_.end()) roster->add({entry.agent, password->second});
  }
  return roster;
}

void Service::publish_readings() {
  const LiveAgents& agents = parts_.agents;
  proxy::Readings readings{.reloads_applied = agents.reloads_applied(),
                           .reloads_rejected = agents.reloads_rejected(),
                           .last_reload_ok = !agents.has_rejections()};
  if (agents.member() != nullptr) readings.fleet = agents.member()->link();
  for (const LiveAgents::Entry& entry : agents.entries()) {
    readings.policy_digests[entry.file.agent] = entry.file.digest;
    readings.unavailable_credentials[entry.file.agent] = count_faults(entry.agent->credentials);
  }
  sidecar_->publish(std::move(readings));
}

Status Service::export_files() const {
  if (!parts_.options.export_folder) return {};
  std::vector<ClientSetup> clients;
  for (const LiveAgents::Entry& entry : parts_.agents.entries())
    clients.push_back(client_of(*entry.agent));
  return export_client_files(*parts_.options.export_folder, clients, parts_.state_folder,
                             parts_.authority.certificate_pem());
}

ClientSetup Service::client_of(const proxy::Agent& agent) const {
  return {agent.name, proxy::delivery_to(agent),
          proxy_at(listener_for(agent.name, listeners_).value()),
          parts_.agents.entries().empty() ? std::nullopt
                                          : parts_.agents.entries().front().file.fleet_key_file()};
}

}  // namespace egret::cli
