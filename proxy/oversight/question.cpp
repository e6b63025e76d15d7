#include "proxy/oversight/question.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "http/coding.h"
#include "proxy/agent.h"
#include "proxy/limits.h"
#include "proxy/stage/carrier.h"
#include "proxy/stage/deep_rules.h"

namespace egret::proxy {
namespace {

// With its length, so that no two lists of parts make the same text.
void add_part(std::string& text, std::string_view part) {
  text.append(std::to_string(part.size())).append(":").append(part);
}

std::vector<policy::Act> acts_of(const Request& request) {
  return request.ruling ? request.ruling->acts : std::vector<policy::Act>();
}

std::string rule_to_allow(const Request& request) {
  if (request.decision.is_by_base) return "";
  return request.ruling ? denial_for(*request.ruling, request, request.query()).suggested_rule
                        : policy::suggest_rule(request.query());
}

std::string parts_of_scope(const Request& request) {
  std::string text;
  for (const std::string_view part :
       {name_of(request.carriage), request.method(), request.head.path()})
    add_part(text, part);
  add_part(text, request.destination.url());
  for (const std::string& method : request.other_methods) add_part(text += 'm', method);
  for (const policy::Act& act : acts_of(request)) add_part(text += 'a', act.text());
  for (const auto* credential : request.credentials) add_part(text += 'c', credential->spec.name);
  for (const audit::FindingDetail& detail : request.findings.details) {
    if (detail.action == "ask")
      add_part(text += 'f', detail.name + detail.kind + detail.fingerprint);
  }
  return text;
}

std::vector<http::Field> fields_of(const Request& request) {
  std::vector<http::Field> fields;
  for (const http::Headers* part : {&request.head.headers, &request.trailers}) {
    for (const http::Field field : *part) fields.push_back(field);
  }
  return fields;
}

Digest identity_of(const Request& request) {
  std::string text = parts_of_scope(request);
  add_part(text += 't', request.head.target);
  add_part(text, std::to_string(request.trailers.size()));
  for (const http::Field field : fields_of(request)) {
    add_part(text, field.name);
    add_part(text, field.value);
  }
  if (request.body) add_part(text += 'b', sha256(*request.body).view());
  return sha256(text);
}

// Conceals both what the log's writer would, and what the agent's detectors find.
class Excerpts {
 public:
  explicit Excerpts(const Request& request)
      : agent_(*request.agent), search_(agent_.leaks, request, LeakFinder::Use::record) {}

  static constexpr std::size_t most_read = limits::preview_size + 2 * longest_match;

  std::string of(std::string_view text, bool is_whole = true) {
    std::string safe =
        search_.excerpt(text.substr(0, most_read), is_whole && text.size() <= most_read);
    safe = agent_.oversight->news->log().open(agent_.name).chain.concealed(safe);
    return clipped(safe, limits::preview_size);
  }

 private:
  const Agent& agent_;
  LeakFinder::Search search_;
};

std::string preview_of_body(const Request& request, Excerpts& excerpts) {
  if (!request.body) return "";
  const auto coding = http::coding_of(request.head.headers);
  Secret text;
  const auto keep = [&text](std::string_view piece) -> Status {
    text.append(piece.substr(0, Excerpts::most_read + 1 - text.size()));
    return text.size() > Excerpts::most_read ? error("that is enough") : Status();
  };
  const Status read = coding && *coding ? http::Decoder::of(**coding)->decode(*request.body, keep)
                                        : keep(*request.body);
  return excerpts.of(text.reveal(), read.ok());
}

// A header can change what a request does. Those that only say who sends it are left unread.
std::vector<std::string> preview_of_headers(const Request& request, Excerpts& excerpts) {
  std::vector<std::string> lines;
  std::size_t size = 0;
  const auto fields = fields_of(request);
  for (const http::Field field : fields) {
    if (size > limits::preview_size) {
      lines.push_back(fmt::format("(and {} more)", fields.size() - lines.size()));
      break;
    }
    const bool is_login = vault::is_auth_header(field.name) || iequals(field.name, "cookie") ||
                          Carrier(field.value).is_login();
    lines.push_back(
        excerpts.of(fmt::format("{}: {}", field.name, is_login ? "[hidden]" : field.value)));
    size += lines.back().size();
  }
  return lines;
}

// Those that are asked about come first, so that no others can push them out of sight.
std::vector<std::string> preview_of_acts(const Request& request, Excerpts& excerpts) {
  constexpr std::size_t most = 50;
  std::vector<std::string> lines;
  if (!request.ruling) return lines;
  std::set<std::string> seen;
  for (const auto* acts : {&request.ruling->refused, &request.ruling->acts}) {
    for (const policy::Act& act : std::span(*acts).first(std::min(acts->size(), most))) {
      if (lines.size() == most || !seen.insert(act.text()).second) continue;
      // The preview of the body may end before the other calls of a batch.
      lines.push_back((act.times > 1 ? fmt::format("{} times ", act.times) : "") +
                      excerpts.of(act.text()));
    }
  }
  if (const std::size_t all = request.ruling->acts.size(); all > lines.size())
    lines.push_back(fmt::format("(and {} more)", all - lines.size()));
  return lines;
}

void show_target(const Request& request, Excerpts& excerpts, audit::Event& shown) {
  const Destination& destination = request.destination;
  const bool is_http = request.carriage == policy::Carriage::http;
  const Shown plain{std::string(request.method()), destination.host.text(),
                    std::string(request.head.path()), std::string(request.head.query())};
  const Shown& safe = request.shown ? *request.shown : plain;
  const std::string method =
      is_http ? excerpts.of(safe.method) : std::string(name_of(request.carriage));
  const std::string host = excerpts.of(safe.host);
  const std::string path = excerpts.of(safe.path);
  const std::string query = excerpts.of(safe.query);
  std::string url = is_http ? destination.url()
                            : fmt::format("{}:{}", destination.host.in_url(), destination.port);
  if (host != destination.host.text()) url = fmt::format("{}:{}", host, destination.port);
  url += path + (query.empty() ? "" : "?") + query;

  shown.set("method", method);
  shown.set("scheme", std::string(is_http ? name_of(destination.scheme) : ""));
  shown.set("host", host);
  shown.set("port", destination.port);
  shown.set("path", path);
  shown.set("query", query);
  shown.set("url", url);

  std::vector<std::string> others;
  for (const std::string& other : request.other_methods) others.push_back(excerpts.of(other));
  const std::string also =
      others.empty() ? "" : fmt::format(" (as {:.40})", fmt::to_string(fmt::join(others, ", ")));
  shown.set("other_methods", std::move(others));
  std::vector<std::string> acts = preview_of_acts(request, excerpts);
  const std::string does =
      acts.empty() ? "" : fmt::format(" [{:.300}]", fmt::to_string(fmt::join(acts, ", ")));
  shown.set("acts", std::move(acts));
  shown.set("summary", printable(fmt::format("{:.40}{} {:.300}{}", method, also, url, does)));
}

// Empty if a rule could stand for the answer.
std::string_view why_not_always(const Request& request, const audit::Event& shown) {
  if (has_finding_to_ask_about(request)) return "`dlp` asks about it, whatever the rules allow";
  if (request.decision.rule != nullptr)
    return "an `ask` rule matches it, and beats any `allow` rule";
  if (!request.agent->oversight->has_policy_file) return "its run has no policy file";
  if (request.agent->oversight->must_be_signed) return "its policy must be signed";
  if (request.decision.is_by_base) return "the base policy asks about it";
  const bool is_as_sent = shown.text("path") == request.head.path() &&
                          shown.text("host") == request.destination.host.text() &&
                          shown.text("method") == request.method();
  if (!is_as_sent || !request.other_methods.empty() || rule_to_allow(request).empty())
    return "no one rule would say just that";
  return "";
}

void show_choices(const Request& request, audit::Event& shown) {
  const std::string_view obstacle = why_not_always(request, shown);
  std::vector<std::string> choices{"once", "run"};
  if (obstacle.empty()) choices.emplace_back("always");
  shown.set("choices", std::move(choices));
  shown.set("suggested_rule", obstacle.empty() ? rule_to_allow(request) : "");
  shown.set("why_not_always", std::string(obstacle));
}

std::function<bool(const policy::Policy&)> test_of_policies(const Request& request) {
  if (has_finding_to_ask_about(request)) return [](const policy::Policy&) { return false; };
  std::vector<std::string> methods = request.other_methods;
  methods.emplace_back(request.method());
  return [methods, destination = request.destination, path = std::string(request.head.path()),
          carriage = request.carriage, parameters = std::string(request.head.query()),
          acts = acts_of(request)](const policy::Policy& policy) {
    // What its detectors would find cannot be told from here.
    return !policy.dlp.may_ask() && std::ranges::all_of(methods, [&](const std::string& method) {
      const http::Headers unknown;
      const policy::Query query{method, destination, path, carriage};
      return policy::judge(policy,
                           {query, parameters, unknown, "", policy::Message::Body::logged, acts})
          .decision.allowed();
    });
  };
}

}  // namespace

bool has_finding_to_ask_about(const Request& request) {
  return std::ranges::count(request.findings.details, "ask", &audit::FindingDetail::action) > 0;
}

// Where the findings are too many to list, an answer can cover this very request alone.
Digest scope_of(const Request& request) {
  const bool lists_all = request.findings.details.size() < Findings::max_details;
  return lists_all ? sha256(parts_of_scope(request)) : identity_of(request);
}

Approvals::Question question_about(const Request& request) {
  Excerpts excerpts(request);
  audit::Event shown;
  for (const char* first : {"id", "time", "expires", "run"}) shown.set(first, "");
  shown.set("agent", request.agent->name);
  show_target(request, excerpts, shown);

  const policy::Decision& decision = request.decision;
  shown.set("reason", std::string(decision.reason));
  shown.set("rule", decision.reason == "ask_rule" ? decision.rule->text() : "");
  std::vector<std::string> names;
  for (const auto* credential : request.credentials) names.push_back(credential->spec.name);
  shown.set("credentials", std::exchange(names, {}));
  for (const audit::FindingDetail& detail : request.findings.details)
    names.push_back(
        excerpts.of(fmt::format("{} {} in {}", detail.name, detail.kind, detail.place)));
  shown.set("findings", std::move(names));
  shown.set("headers", preview_of_headers(request, excerpts));
  shown.set("body_size", request.body ? std::ssize(*request.body) : 0);
  shown.set("preview", preview_of_body(request, excerpts));
  show_choices(request, shown);
  return {identity_of(request), scope_of(request), std::move(shown), test_of_policies(request)};
}

}  // namespace egret::proxy
