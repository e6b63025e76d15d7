#include "proxy/mcp/local_session.h"

#include <algorithm>
#include <future>

#include "base/text.h"
#include "proxy/dlp/leak_filter.h"
#include "proxy/mcp/json_parts.h"
#include "proxy/mcp/offer.h"
#include "proxy/oversight/question.h"
#include "proxy/stage/deep_rules.h"
#include "proxy/stage/leak_check.h"

namespace egret::proxy::mcp {
namespace {

std::string_view without_cr(std::string_view line) {
  return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

std::string over_the_limit() {
  return fmt::format("it is over the limit of {} MiB", max_message_size >> 20);
}

// Empty if it would hold a finding.
std::string local_rule_for(const Request& request, std::string_view server) {
  const std::string rule = policy::suggest_local_rule(server, *request.ruling);
  return LeakFinder::Search(request.agent->leaks).excerpt(rule, true) == rule ? rule : "";
}

// The question about the request that stands for a message, told as the message that it is.
Approvals::Question local_question(const Request& request, const std::string& server,
                                   const std::string& target, const std::string& summary) {
  Approvals::Question question = question_about(request);
  audit::Event& shown = question.shown;
  shown.set("method", "MCP");
  for (const char* name : {"scheme", "host"}) shown.set(name, "");
  for (const char* name : {"path", "url"}) shown.set(name, target);
  shown.set("port", 0);
  shown.set("summary", summary);
  shown.set("headers", std::vector<std::string>());
  if (!shown.text("suggested_rule").empty()) {
    shown.set("suggested_rule", local_rule_for(request, server));
    if (shown.text("suggested_rule").empty()) {
      shown.set("choices", std::vector<std::string>{"once", "run"});
      shown.set("why_not_always", "no one rule would say just that");
    }
  }
  if (has_finding_to_ask_about(request)) return question;
  question.is_allowed_by = [server, text = request.body](const policy::Policy& policy) {
    return !policy.dlp.may_ask() && policy::judge_local(policy, server, *text).decision.allowed();
  };
  return question;
}

}  // namespace

struct LocalSession::Held {
  Request request;
  std::future<std::optional<Denial>> answer;
  std::unique_ptr<Approvals::Place> place;
};

LocalSession::LocalSession(std::string server, std::shared_ptr<const Agent> agent, Ways ways)
    : server_(std::move(server)),
      target_("stdio/" + server_),
      agent_(std::move(agent)),
      oversight_(agent_->oversight),
      ways_(std::move(ways)) {}

LocalSession::~LocalSession() = default;

// Detectors and approvals know requests, so a message is put to them as a POST to nowhere.
Request LocalSession::request_for(std::string_view line) const {
  Request request{agent_,
                  {.method = "POST", .target = "/", .body = http::Extent::of(line.size())},
                  {Scheme::https, *Host::parse("stdio.invalid"), 443}};
  request.head.headers.add("Content-Type", "application/json");
  request.body = std::make_shared<const std::string>(line);
  return request;
}

std::string LocalSession::summary_of(const Request& request) const {
  const std::string acts = fmt::to_string(fmt::join(request.acts, ", "));
  const std::string text =
      fmt::format("MCP {}{}", target_, acts.empty() ? "" : fmt::format(" [{:.300}]", acts));
  return printable(oversight_->news->log().open(agent_->name).chain.concealed(text));
}

// The rules come last, so that they see the message as any redaction has left it.
std::optional<Denial> LocalSession::judge(Request& request) const {
  auto leak = LeakCheck(agent_->leaks).inspect(request);
  request.ruling = std::make_shared<const policy::Ruling>(
      policy::judge_local(agent_->policy, server_, *request.body));
  request.decision = request.ruling->decision;
  request.acts = shown_acts(*request.ruling, request);
  if (auto denial = oversight_->kill_switch.objection()) return denial;
  if (request.decision.denied()) {
    Denial denial = denial_for(*request.ruling, request, request.query());
    denial.suggested_rule = local_rule_for(request, server_);
    return denial;
  }
  // Even `mode: observe` passes on nothing that might be two messages.
  if (request.decision.reason == "body_unreadable")
    return Denial{"body_unreadable", request.ruling->detail};
  // To JSON it is white space, and to Python the end of a line.
  if (contains(*request.body, "\r"))
    return Denial{"body_unreadable", "it has a carriage return, at which a server may split it"};
  if (request.decision.allowed() && has_finding_to_ask_about(request)) {
    request.decision.verdict = policy::Verdict::ask;
    request.decision.reason = "dlp";
  }
  return leak;
}

std::optional<Denial> LocalSession::spend(const Request& request, bool counts) const {
  std::vector<const policy::Rate*> rates;
  for (const policy::Rate& rate : request.agent->policy.rates) {
    if (rate.deep_rule)
      rates.insert(rates.end(), rate.uses(request.query(), request.decision), &rate);
  }
  Spending& spending = oversight_->spending;
  const std::size_t size = request.body->size();
  // Messages are taken in their order, so the next would wait for this one anyway.
  for (const auto deadline = net::Clock::now() + Spending::lease_patience;;) {
    auto refusal = counts ? spending.admit(rates, size) : spending.objection(rates, size);
    if (!Spending::awaits_lease(refusal) || net::Clock::now() >= deadline) return refusal;
    const auto leased = std::make_shared<std::promise<bool>>();
    const auto word = leased->get_future();
    spending.when_leased([leased](bool value) { leased->set_value(value); });
    word.wait_for(deadline - net::Clock::now());
  }
}

void LocalSession::from_client(std::string_view line, bool is_whole) {
  line = without_cr(line);
  if (is_whole && trim(line).empty()) return;
  Request request = request_for(line);
  if (!is_whole) return refuse(request, {"body_too_large", over_the_limit(), 413});
  if (!held_.empty()) cancel_held(cancelled_id(line));
  auto denial = judge(request);
  if (!denial && request.decision.asks()) {
    request.approval = oversight_->approvals.standing_answer(scope_of(request)).value_or("");
    if (request.approval.empty()) denial = hold(request);
    if (request.approval.empty() && !denial) return;
  }
  release(std::move(request), std::move(denial));
}

std::optional<Denial> LocalSession::hold(const Request& request) {
  if (auto denial = spend(request, false)) return denial;
  std::size_t size = request.body->size();
  for (const Held& held : held_) size += held.request.body->size();
  if (size > max_held_size)
    return Denial{"memory_limit", "too much is waiting for the operator's approval", 503};

  const auto answer = std::make_shared<std::promise<std::optional<Denial>>>();
  Held held{request, answer->get_future()};
  auto place = oversight_->approvals.hold(
      local_question(request, server_, target_, summary_of(request)),
      agent_->policy.approval_timeout, [answer, wake = ways_.wake](std::optional<Denial> denial) {
        answer->set_value(std::move(denial));
        wake();
      });
  if (!place) return place.error();
  held.place = std::move(*place);
  held.request.approval = held.place->id();
  held_.push_back(std::move(held));
  return std::nullopt;
}

net::Time LocalSession::catch_up() {
  net::Time next = net::Time::max();
  held_.remove_if([&](Held& held) {
    auto denial = oversight_->kill_switch.objection();
    if (!denial && held.request.agent != agent_) {
      Request afresh = request_for(*held.request.body);
      denial = judge(afresh);
      afresh.approval = held.request.approval;
      afresh.findings = std::move(held.request.findings);
      held.request = std::move(afresh);
    }
    if (net::Clock::now() >= held.place->deadline()) oversight_->approvals.expire(held.place->id());
    if (!denial && held.answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      next = std::min(next, held.place->deadline());
      return false;
    }
    release(held.request, denial ? denial : held.answer.get());
    return true;
  });
  return next;
}

// A client that has given up must not have its call made later.
void LocalSession::cancel_held(std::string_view id) {
  if (id.empty()) return;
  held_.remove_if([&](const Held& held) {
    const Callers callers = Callers::of_requests(*held.request.body);
    if (std::ranges::count(callers.ids, id) == 0) return false;
    refuse(held.request, {"approval", "it was cancelled while it waited for approval"},
           callers.ids.size() > 1);
    return true;
  });
}

void LocalSession::withdraw_held(std::string_view cause) {
  for (const Held& held : std::exchange(held_, {}))
    refuse(held.request, {"approval", fmt::format("it waited for approval, and {}", cause)});
}

void LocalSession::release(Request request, std::optional<Denial> denial) {
  const Denial unrecorded{"audit_unavailable", "the audit log cannot be written", 503};
  Logbook& book = oversight_->news->log();
  // A log that is behind may drop a record, so it must have caught up first.
  if (!denial && !book.flush()) denial = unrecorded;
  if (!denial) denial = spend(request, true);
  if (denial) return refuse(request, *denial);
  record(request, nullptr);
  if (book.flush()) return ways_.to_server(*request.body);
  request.findings = {};
  refuse(request, unrecorded);  // The first record may yet be written. This one corrects it.
}

void LocalSession::refuse(const Request& request, const Denial& denial, bool answers) {
  record(request, &denial);
  static_cast<void>(oversight_->news->log().flush());
  // A notification gets no answer.
  const Callers callers = Callers::of_requests(*request.body);
  if (!answers || (callers.ids.empty() && callers.is_whole && callers.is_rpc)) return;
  ways_.to_client(callers.error(denial.reason, denial_message(summary_of(request), denial)));
}

void LocalSession::record(const Request& request, const Denial* denial) {
  const std::string summary = summary_of(request);
  Newsdesk& news = *oversight_->news;
  const Logbook::Page page = news.log().open(agent_->name);
  const Denial why = denial != nullptr ? *denial : Denial{};
  const bool is_observed = denial == nullptr && request.decision.is_observed;
  const policy::Rule* rule = denial == nullptr ? request.decision.rule : nullptr;
  const auto append = [&] {
    page.chain.append(
        audit::FindingRecord{"mcp",
                             {{"server", std::string_view(server_)},
                              {"decision", std::string_view(denial != nullptr ? "deny" : "allow")},
                              {"reason", why.reason},
                              {"detail", std::string_view(why.detail)},
                              {"rule", std::string_view(rule != nullptr ? rule->text() : why.rule)},
                              {"acts", request.acts},
                              {"observed", is_observed},
                              {"approval", std::string_view(request.approval)}},
                             request.findings.names,
                             request.findings.details});
  };
  page.tally.count({.allowed = denial == nullptr, .observed = is_observed});
  for (const std::string& name : request.findings.names)
    news.post_finding(agent_->name, summary, name);
  if (denial == nullptr) return append();
  page.flood.pass({why.reason, "", request.findings.names}, page.chain, audit::current_time(),
                  append);
  Tally::Denied denied{summary, std::string(why.reason), page.chain.concealed(why.detail),
                       page.chain.concealed(why.suggested_rule)};
  news.post_denial(agent_->name, denied);
  page.tally.add(std::move(denied));
}

void LocalSession::record_findings(const Findings& findings) {
  if (findings.names.empty()) return;
  Newsdesk& news = *oversight_->news;
  for (const std::string& name : findings.names)
    news.post_finding(agent_->name, "a message from " + target_, name);
  const Logbook::Page page = news.log().open(agent_->name);
  page.flood.pass({"finding", "", findings.names}, page.chain, audit::current_time(), [&] {
    page.chain.append(audit::FindingRecord{
        "finding", {{"server", std::string_view(server_)}}, findings.names, findings.details});
  });
  static_cast<void>(page.chain.flush());
}

void LocalSession::from_server(std::string_view line, bool is_whole) {
  const auto withhold = [&](std::string_view reason, std::string_view cause) {
    const std::string notice =
        fmt::format("egret withheld a message from {}, because {}", target_, cause);
    oversight_->news->post_notice(agent_->name, notice);
    // Whichever side waits for it is told.
    const std::string message = printable(notice) + ".";
    if (const Callers asking = Callers::of_requests(line); asking.is_whole && !asking.ids.empty())
      ways_.to_server(asking.error(reason, message));
    if (const Callers waiting = Callers::of_responses(line);
        !waiting.is_whole || !waiting.ids.empty()) {
      ways_.to_client(waiting.error(reason, message));
    }
  };
  if (!is_whole) return withhold("body_too_large", over_the_limit());

  std::string text(line);
  // The client, too, must find one message where this finds one.
  std::replace(text.begin(), text.begin() + std::ssize(without_cr(line)), '\r', ' ');
  Findings findings;
  Screening screening({agent_->leaks, request_for(""), LeakFinder::Use::response}, findings, "");
  const policy::McpServer server{.local_name = server_};
  const Offer offer{*agent_, server, target_, policy::pins_tools(agent_->policy, server)};
  const auto screened =
      screening.search().is_idle() ? Result<bool>(false) : screening.screen(text, "response_body");
  const auto edited = screened ? offer.screen(text, findings) : std::nullopt;
  record_findings(findings);
  if (!screened) return withhold("dlp", screened.error().message);
  ways_.to_client(edited ? *edited : text);
}

}  // namespace egret::proxy::mcp
