#include "policy/deep/judge.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "http/grpc.h"
#include "policy/deep/docket.h"
#include "policy/deep/git.h"
#include "policy/deep/graphql.h"
#include "policy/deep/mcp.h"
#include "policy/deep/model.h"

namespace egret::policy {
namespace {

constexpr std::uint64_t max_sniffed_bytes = 1 << 20;

// The policy's own docket, and then its base's.
class Dockets {
 public:
  template <typename... Where>
  explicit Dockets(const Policy& policy, const Where&... where) {
    for (const Policy* one = &policy; one != nullptr; one = one->base.get())
      all_.emplace_back(*one, where...);
  }

  const std::vector<Docket>& all() const { return all_; }

  Subjects subjects() const {
    Subjects subjects;
    for (const Docket& docket : all_) subjects.add(docket.subjects());
    return subjects;
  }

 private:
  std::vector<Docket> all_;
};

bool may_call_model(const Query& query, bool has_body) {
  return query.carriage == Carriage::http && (has_body || query.method == "WEBSOCKET") &&
         is_model_path(query.path);
}

// The older transport's stream has only its usual path to tell it from others.
bool may_be_mcp(const Query& query, const http::Headers& headers, std::uint64_t size) {
  if (size > 0) return contains(headers.find("content-type").value_or(""), "json");
  return query.method == "GET" && query.path.ends_with("/sse") &&
         contains(headers.find("accept").value_or(""), "text/event-stream");
}

// What `mode: observe` reads a request as though no rule needs that, so that rules can be drafted
// from the log.
Subjects sniffed_subjects(const Policy& policy, const Query& query, const http::Headers& headers,
                          std::optional<std::uint64_t> size) {
  Subjects subjects;
  if (policy.mode != Mode::observe || query.carriage != Carriage::http) return subjects;
  const bool is_small = size && *size <= max_sniffed_bytes;
  const GitService service = git_service_of(query);
  if (service == GitService::receive_pack ? !headers.find("content-encoding")
                                          : service != GitService::fetch && is_small) {
    subjects.add(Subject::git);
  } else if (is_small && to_lower(query.path).ends_with("graphql")) {
    subjects.add(Subject::graphql);
  } else if (is_small && !is_model_path(query.path) && may_be_mcp(query, headers, *size)) {
    subjects.add(Subject::mcp);
  }
  return subjects;
}

Result<std::vector<Act>> read_acts_of(Subject subject, Contents& contents, bool must_name_model) {
  const Message& message = contents.message();
  const bool is_model = subject == Subject::model;
  if (message.extent == Message::Body::logged) {
    std::vector<Act> acts;
    std::ranges::copy_if(message.acts, std::back_inserter(acts), [&](const Act& act) {
      return act.subject() == subject || (is_model && act.subject() == Subject::provider_tool);
    });
    // A provider's tools are always looked for, so a record without any had none.
    if (!acts.empty() || (is_model && !must_name_model)) return acts;
  }
  if (is_model) return model_acts(contents, must_name_model);
  if (message.query.method == "WEBSOCKET") return error("it is a WebSocket");
  if (subject == Subject::git) return git_acts(contents);
  return subject == Subject::mcp ? mcp_acts(contents) : graphql_acts(contents);
}

// What cannot be read as one of the `sniffed` subjects is none.
Result<std::vector<Act>> read_acts(Contents& contents, Subjects needed, Subjects sniffed) {
  std::vector<Act> acts;
  for (const Subject subject : {Subject::git, Subject::mcp, Subject::graphql, Subject::model}) {
    const bool is_needed =
        needed.has(subject) || (subject == Subject::model && needed.has(Subject::provider_tool));
    if (!is_needed && !sniffed.has(subject)) continue;
    auto some = read_acts_of(subject, contents, needed.has(Subject::model));
    if (!some && is_needed) return some;
    if (some && (is_needed || subject != Subject::mcp || is_surely_mcp(contents, *some)))
      std::ranges::move(*some, std::back_inserter(acts));
  }
  if (acts.size() > max_acts) return error("it does more than {} things at once", max_acts);
  std::size_t bytes = 0;
  for (const Act& act : acts) {
    if (act.name.size() > max_act_name_bytes)
      return error("it has a name of more than {} bytes", max_act_name_bytes);
    bytes += act.name.size();
  }
  if (bytes > max_act_names_bytes)
    return error("it has more than {} MiB of names", max_act_names_bytes >> 20);
  return acts;
}

std::vector<Act> each_once(const std::vector<Act>& acts) {
  std::vector<Act> distinct;
  std::map<std::pair<Act::Kind, std::string_view>, std::size_t> places;
  for (const Act& act : acts) {
    const auto [place, is_new] = places.try_emplace({act.kind, act.name}, distinct.size());
    if (is_new) distinct.push_back({act.kind, act.name, nullptr, 0});
    ++distinct[place->second].times;
  }
  return distinct;
}

Ruling rule_on(const Dockets& dockets, const Message& message, Subjects sniffed) {
  Contents contents(message);
  const auto acts = read_acts(contents, dockets.subjects(), sniffed);
  Ruling ruling = dockets.all().front().weigh(contents, acts);
  for (const Docket& base : std::span(dockets.all()).subspan(1)) {
    Ruling other = base.weigh(contents, acts);
    const bool is_stricter = other.decision.beats_as_base(ruling.decision);
    Decision both = ruling.decision.under_base(other.decision);
    if (is_stricter) ruling = std::move(other);
    ruling.decision = std::move(both);
  }
  ruling.read_as = dockets.subjects();
  if (acts) ruling.acts = each_once(*acts);
  ruling.refused = each_once(ruling.refused);
  return ruling;
}

Ruling rule_on_local(const Policy& policy, std::string_view server, std::string_view text,
                     Message::Body extent, std::span<const Act> acts) {
  http::Headers headers;
  headers.add("Content-Type", "application/json");
  const Destination nowhere;
  return rule_on(Dockets(policy, server), {{"POST", nowhere, "/"}, "", headers, text, extent, acts},
                 {});
}

Dockets dockets_for(const Policy& policy, const McpServer& server) {
  return server.endpoint != nullptr ? Dockets(policy, *server.endpoint, false)
                                    : Dockets(policy, server.local_name);
}

}  // namespace

void Ruling::take_in(const Ruling& other) {
  read_as.add(other.read_as);
  std::set<std::string> known_acts;
  for (const Act& act : acts) known_acts.insert(act.text());
  std::ranges::copy_if(other.acts, std::back_inserter(acts),
                       [&known_acts](const Act& act) { return !known_acts.contains(act.text()); });
  const std::set known_rules(decision.deep_rules.begin(), decision.deep_rules.end());
  std::ranges::copy_if(
      other.decision.deep_rules, std::back_inserter(decision.deep_rules),
      [&known_rules](const DeepRule* rule) { return !known_rules.contains(rule); });
}

bool may_look_deeper(const Policy& policy, const Query& query, bool has_body) {
  const auto is_about_host = [&host = query.destination.host](const Policy& one) {
    return one.mode == Mode::observe || one.deep_allow.places().names(host) ||
           one.deep_ask.places().names(host) || one.deep_deny.places().names(host);
  };
  for (const Policy* one = &policy; one != nullptr; one = one->base.get()) {
    if (is_about_host(*one)) return true;
  }
  return may_call_model(query, has_body);
}

Appetite appetite_of(const Policy& policy, const Query& query, const http::Headers& headers,
                     std::optional<std::uint64_t> size) {
  // No rule reads gRPC, and a call that streams both ways would wait for ever.
  if (http::is_grpc(headers)) return Appetite::nothing;
  const Dockets dockets(policy, query, may_call_model(query, true));
  Subjects subjects = dockets.subjects();
  subjects.add(sniffed_subjects(policy, query, headers, size));
  const bool is_only_git = std::ranges::none_of(
      std::array{Subject::mcp, Subject::graphql, Subject::model, Subject::provider_tool},
      [subjects](Subject subject) { return subjects.has(subject); });
  if (!is_only_git || std::ranges::any_of(dockets.all(), &Docket::tests_body))
    return Appetite::whole;
  switch (subjects.empty() ? GitService::fetch : git_service_of(query)) {
    case GitService::receive_pack:
      return headers.find("content-encoding") ? Appetite::whole : Appetite::push_commands;
    case GitService::lfs_batch: return Appetite::whole;
    default: return Appetite::nothing;
  }
}

Ruling judge(const Policy& policy, const Message& message) {
  const Query& query = message.query;
  const Dockets dockets(policy, query, may_call_model(query, !Contents(message).is_empty()));
  const auto size =
      message.extent == Message::Body::whole ? std::optional(message.body.size()) : std::nullopt;
  const bool may_sniff = query.method != "WEBSOCKET" && message.extent != Message::Body::logged;
  return rule_on(dockets, message,
                 may_sniff ? sniffed_subjects(policy, query, message.headers, size) : Subjects());
}

std::string terms_for_frames(const Policy& policy, const Query& query) {
  const Dockets dockets(policy, query, may_call_model(query, true));
  std::string text;
  for (const Docket& docket : dockets.all()) text += docket.terms();
  return text;
}

Ruling judge_local(const Policy& policy, std::string_view server, std::string_view message) {
  return rule_on_local(policy, server, message, Message::Body::whole, {});
}

Ruling judge_local_again(const Policy& policy, std::string_view server, std::span<const Act> acts) {
  return rule_on_local(policy, server, "", Message::Body::logged, acts);
}

bool has_mcp_rules(const Policy& policy, const McpServer& server) {
  return dockets_for(policy, server).subjects().has(Subject::mcp);
}

bool is_offered(const Policy& policy, const McpServer& server, const Act& act) {
  const Dockets dockets = dockets_for(policy, server);
  return std::ranges::all_of(dockets.all(), [&](const Docket& one) { return one.may_allow(act); });
}

bool pins_tools(const Policy& policy, const McpServer& server) {
  const Dockets dockets = dockets_for(policy, server);
  return std::ranges::any_of(dockets.all(), &Docket::pins_tools);
}

}  // namespace egret::policy
