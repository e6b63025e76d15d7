#include "cli/serve/listeners.h"

#include <algorithm>

#include "base/environment.h"
#include "base/text.h"
#include "cli/preset_mirrors.h"
#include "proxy/origin/own_listeners.h"
#include "proxy/server/dns_stub.h"
#include "sandbox-launcher/plan.h"

namespace egret::cli {
namespace {

using ListenerKind = proxy::Entrance::Kind;

// Never a host's name: what is bound must not depend on a resolver.
std::optional<IpAddress> parse_own_address(std::string_view text) {
  if (text == "localhost") return IpAddress::loopback();
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  return IpAddress::parse(text);
}

Result<Endpoint> parse_listen_address(std::string_view option, std::string_view text) {
  const auto colon = std::min(text.rfind(':'), text.size());
  const std::string_view host = text.substr(0, colon);
  const auto address = parse_own_address(host);
  const auto port = parse_number<std::uint16_t>(text.substr(std::min(colon + 1, text.size())));
  if (address && port && (host.starts_with('[') || !contains(host, ":")))
    return Endpoint{*address, *port};
  return error(
      "{}: \"{}\" is not an address and a port; write it like 127.0.0.1:3128, 0.0.0.0:3128 or "
      "[::1]:3128",
      option, printable(text));
}

// Takes `AGENT=` off the front of `text`, and gives the agent, or nothing if none is named.
Result<std::string> take_owner(std::string_view option, std::string_view& text,
                               std::span<const std::string> agents) {
  const auto equals = text.rfind('=');
  if (equals == std::string_view::npos) return std::string();
  const std::string owner(text.substr(0, equals));
  text.remove_prefix(equals + 1);
  if (std::ranges::find(agents, owner) != agents.end()) return owner;
  return error("{}: no policy is for the agent \"{}\"; there is {}", option, printable(owner),
               fmt::join(agents, ", "));
}

Status plan_proxy(std::string_view text, const ServeOptions& options,
                  std::span<const std::string> agents, ListenerPlan& plan) {
  EGRET_ASSIGN(const std::string owner, take_owner("--listen", text, agents));
  EGRET_ASSIGN(const Endpoint address, parse_listen_address("--listen", text));
  proxy::Door door{owner};
  if (address.address.is_loopback() || options.no_proxy_auth) {
    door.guest = owner.empty() && agents.size() == 1 ? agents.front() : owner;
  }
  if (options.no_proxy_auth && door.guest.empty()) {
    plan.warnings.push_back(fmt::format(
        "{} still needs proxy credentials, since several agents share it", address.text()));
  }
  plan.items.push_back({ListenerKind::proxy, address, std::move(door)});
  return {};
}

Status plan_transparent(std::string_view text, const ServeOptions& options,
                        std::span<const std::string> agents, ListenerPlan& plan) {
  EGRET_ASSIGN(std::string owner, take_owner("--transparent", text, agents));
  const auto address = parse_own_address(text);
  if (!address || !address->is_v4() || address->is_unspecified()) {
    return error(
        "--transparent: \"{}\" will not do; name the one IPv4 address, with no port, at which "
        "clients reach egret",
        printable(text));
  }
  if (owner.empty() && agents.size() > 1) {
    return error("--transparent: an address serves one agent; write AGENT={}", address->text());
  }
  if (!address->is_loopback() && !options.no_proxy_auth) {
    return error(
        "--transparent: its clients cannot give proxy credentials, so anyone who reaches {} would "
        "be the agent; add --no-proxy-auth if only the agent can",
        address->text());
  }
  if (owner.empty()) owner = agents.front();
  const auto add = [&](ListenerKind kind, std::uint16_t port) {
    plan.items.push_back({kind, {*address, port}, {owner, owner}});
  };
  add(ListenerKind::dns_datagrams, proxy::DnsStub::port);
  add(ListenerKind::dns_stream, proxy::DnsStub::port);
  add(ListenerKind::transparent, default_port(Scheme::http));
  add(ListenerKind::transparent, default_port(Scheme::https));
  return {};
}

// Whether a client on another machine that can reach one can surely reach the other.
bool share_outside_address(const IpAddress& one, const IpAddress& other) {
  return !one.is_loopback() && !other.is_loopback() &&
         (one == other || one.is_unspecified() || other.is_unspecified());
}

void warn_of_open_neighbours(ListenerPlan& plan) {
  for (const proxy::Entrance& one : plan.items) {
    const auto is_neighbour = [&one](const proxy::Entrance& other) {
      return other.kind == ListenerKind::proxy && other.door.guest != one.door.guest &&
             share_outside_address(one.address.address, other.address.address);
    };
    if (one.door.guest.empty() || one.kind == ListenerKind::dns_stream ||
        !std::ranges::any_of(plan.items, is_neighbour))
      continue;
    plan.warnings.push_back(
        fmt::format("other agents can reach {}, and pass for {} there; give each agent a network "
                    "of its own, or drop --no-proxy-auth",
                    one.address.text(), printable(one.door.guest)));
  }
}

Status plan_admin(std::string_view text, ListenerPlan& plan) {
  EGRET_ASSIGN(const Endpoint admin, parse_listen_address("--admin", text));
  const auto shares_address = [&admin](const proxy::Entrance& item) {
    return share_outside_address(item.address.address, admin.address);
  };
  if (std::ranges::any_of(plan.items, shares_address)) {
    plan.warnings.push_back(
        fmt::format("agents may be able to connect to --admin {} directly; give it an address "
                    "outside their network, or firewall its port",
                    admin.text()));
  }
  plan.items.push_back({ListenerKind::admin, admin});
  return {};
}

std::string_view advice_on_binding(int code) {
  switch (code) {
    case EADDRINUSE: return "; stop whatever listens there, or choose another port";
    case EADDRNOTAVAIL: return "; this machine has no such address";
    case EACCES:
      return "; a port under 1024 needs CAP_NET_BIND_SERVICE, or the sysctl "
             "net.ipv4.ip_unprivileged_port_start=0";
    default: return "";
  }
}

}  // namespace

Result<ListenerPlan> plan_listeners(const ServeOptions& options,
                                    std::span<const std::string> agents) {
  ListenerPlan plan;
  const std::vector usual{Endpoint{IpAddress::loopback(), sandbox::proxy_port}.text()};
  for (const std::string& text : options.listen.empty() ? usual : options.listen) {
    EGRET_TRY(plan_proxy(text, options, agents, plan));
  }
  for (const std::string& text : options.transparent)
    EGRET_TRY(plan_transparent(text, options, agents, plan));
  warn_of_open_neighbours(plan);
  if (options.admin) EGRET_TRY(plan_admin(*options.admin, plan));
  return plan;
}

Result<proxy::OpenEntrances> open_listeners(const ListenerPlan& plan) {
  proxy::OpenEntrances open{plan.items};
  for (proxy::Entrance& entrance : open.entrances) {
    auto socket = entrance.bind();
    if (!socket)
      return error("{}{}", socket.error().message, advice_on_binding(socket.error().code));
    open.sockets.push_back(std::move(*socket));
  }
  return open;
}

std::optional<Endpoint> listener_for(std::string_view agent,
                                     std::span<const proxy::Entrance> listeners) {
  for (const std::string_view owner : {agent, std::string_view()}) {
    for (const proxy::Entrance& listener : listeners) {
      if (listener.kind == ListenerKind::proxy && listener.door.owner == owner)
        return listener.address;
    }
  }
  return std::nullopt;
}

Status complete_for_serve(PolicyFile& policy, std::span<const proxy::Entrance> listeners) {
  if (!listener_for(policy.agent, listeners)) {
    return error(
        "the agent {0} has no listener; add --listen {0}=ADDR:PORT, or a --listen that all share",
        printable(policy.agent));
  }
  const config::Node own_limits = policy.document["limits"];
  const bool limits_memory = !own_limits["max_memory"].is_blank();
  if (limits_memory || !own_limits["max_pids"].is_blank()) {
    return error(
        "`serve` cannot enforce {} for {}, since it does not start the agent; set that on the "
        "agent's container, and take it out of the policy",
        limits_memory ? "max_memory" : "max_pids", printable(policy.agent));
  }
  if (policy::Limits& limits = policy.policy.limits; limits.memory || limits.pids) {
    policy.warnings.push_back(
        fmt::format("`serve` does not start {}, so it cannot enforce the base policy's max_memory "
                    "or max_pids; set them on the agent's container",
                    printable(policy.agent)));
    limits.memory = limits.pids = std::nullopt;
  }
  if (policy.commands.need_gate()) {
    policy.warnings.push_back(fmt::format(
        "`serve` does not start {}, so `commands` does not apply to it; use `egret run`",
        printable(policy.agent)));
  }
  policy::Proxies& proxies = policy.policy.upstream.proxies;
  EGRET_TRY(proxies.adopt(variable));
  std::vector<Endpoint> own;
  for (const proxy::Entrance& listener : listeners) own.push_back(listener.address);
  for (const Destination& place : proxies.places()) {
    const auto address = place.host.is_loopback()
                             ? place.host.address().value_or(IpAddress::loopback())
                             : place.host.address();
    if (address && proxy::reaches_own_listener({*address, place.port}, own)) {
      return error(
          "the upstream proxy {} is this gateway itself; unset HTTPS_PROXY and HTTP_PROXY, in both "
          "cases, or set `upstream.proxy`",
          place.authority());
    }
  }
  return add_preset_mirrors(policy);
}

}  // namespace egret::cli
