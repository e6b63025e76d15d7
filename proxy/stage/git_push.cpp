#include "proxy/stage/git_push.h"

#include <algorithm>
#include <set>

#include "base/json_writer.h"
#include "base/text.h"
#include "policy/deep/git.h"
#include "proxy/stage/deep_rules.h"

namespace egret::proxy {
namespace {

bool is_push(const Request& request) {
  return request.head.path().ends_with("/git-receive-pack") && request.method() == "POST" &&
         request.head.headers.find("content-type") == "application/x-git-receive-pack-request";
}

constexpr std::string_view lfs_type = "application/vnd.git-lfs+json";

bool is_from_lfs(const Request& request) {
  return contains(request.head.path(), "/info/lfs/") &&
         request.head.headers.find("accept").value_or("").starts_with(lfs_type);
}

Reply lfs_refusal(std::string_view message) {
  Reply reply{{.status = 403, .reason = "Forbidden"}};
  JsonWriter(reply.body).text("message", message).close();
  reply.head.headers.add("Content-Type", lfs_type);
  return reply;
}

std::string git_packet(std::string_view text) {
  return fmt::format("{:04x}{}", text.size() + 4, text);
}

std::string in_band(char band, std::string_view text) {
  constexpr std::size_t most = 65515;
  std::string packets;
  for (std::size_t at = 0; at < text.size(); at += most)
    packets += git_packet(fmt::format("{}{}", band, text.substr(at, most)));
  return packets;
}

std::string push_report(const std::vector<policy::Act>& commands, const Request& request,
                        const Denial& denial) {
  std::set<std::string_view> refused;
  if (request.ruling) {
    for (const policy::Act& act : request.ruling->refused) refused.insert(act.name);
  }
  std::string report = git_packet("unpack ok\n");
  for (const policy::Act& act : commands) {
    const std::string why = refused.empty() || refused.contains(act.name)
                                ? fmt::format("egret denied {}: {}", act.phrase(), denial.reason)
                                : "egret denied another ref of this push";
    report += git_packet(fmt::format("ng {} {}\n", act.name, printable(why)));
  }
  return report + "0000";
}

}  // namespace

PrefixTest GitPush::needs_prefix(const Request& request) const {
  if (!is_push(request) || request.head.headers.find("content-encoding")) return {};
  return policy::PushCommandsEnd();
}

std::optional<Denial> GitPush::inspect(Request& request) const {
  if (is_push(request) || is_from_lfs(request)) request.dialect = this;
  return std::nullopt;
}

std::optional<Reply> GitPush::refusal(const Request& request, const Denial& denial,
                                      std::string_view message) const {
  if (!is_push(request)) return lfs_refusal(message);
  const policy::Message push = message_of(request, request.method());
  policy::Contents contents(push);
  const auto commands = policy::PushCommands::of(contents);
  const auto is_long = [](const policy::Act& act) {
    return act.name.size() > policy::max_act_name_bytes;
  };
  // The probe before a large push must succeed, or git never sends the refs.
  if (!commands || (!commands->reports_status && !commands->acts.empty()) ||
      std::ranges::any_of(commands->acts, is_long)) {
    return std::nullopt;
  }
  Reply reply{.head = {.status = 200, .reason = "OK"}, .follows_body = true};
  if (!commands->acts.empty()) reply.body = push_report(commands->acts, request, denial);
  if (commands->has_side_band)
    reply.body = in_band(2, fmt::format("{}\n", message)) + in_band(1, reply.body) + "0000";
  reply.head.headers.add("Content-Type", "application/x-git-receive-pack-result");
  return reply;
}

}  // namespace egret::proxy
