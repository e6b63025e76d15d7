#include <algorithm>
#include <csignal>
#include <memory>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/dashboard/api.h"
#include "cli/stop_signals.h"
#include "control/web/guard.h"
#include "net/listener.h"
#include "proxy/origin/own_listeners.h"

namespace egret::cli {
namespace {

constexpr const char* dashboard_token_variable = "EGRET_DASHBOARD_TOKEN";
constexpr std::size_t least_token_length = 16;
constexpr std::size_t new_token_length = 48;

Result<Endpoint> dashboard_address(const std::string& typed) {
  const Error flaw = error(
      "--listen takes a loopback address and a port, like 127.0.0.1:3129; from another machine, "
      "use `ssh -L`");
  const std::size_t colon = typed.rfind(':');
  const auto port = parse_number<std::uint16_t>(typed.substr(colon + 1));
  std::string host = colon == std::string::npos ? "" : typed.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address =
      host.empty() || host == "localhost" ? IpAddress::loopback() : IpAddress::parse(host);
  if (!port || !address || !address->is_loopback()) return flaw;
  return Endpoint{*address, *port};
}

// It is taken out of the environment, which the runs that are started here inherit.
Result<std::optional<std::string>> chosen_token() {
  const auto token = variable(dashboard_token_variable);
  ::unsetenv(dashboard_token_variable);
  const auto fits = [](char c) { return c > ' ' && c <= '~'; };
  if (!token || (token->size() >= least_token_length && std::ranges::all_of(*token, fits)))
    return token;
  return error("{} must have at least {} ASCII characters, and no spaces", dashboard_token_variable,
               least_token_length);
}

Result<int> run_dashboard(const Globals& globals, const std::optional<std::string>& listen) {
  EGRET_ASSIGN(Endpoint address, dashboard_address(listen.value_or("3129")));
  EGRET_ASSIGN(const auto chosen, chosen_token());
  const std::string token = chosen.value_or(random_hex(new_token_length));
  EGRET_ASSIGN(const Path state, open_state_folder());
  if (::setenv("EGRET_HOME", state.c_str(), 1) != 0) return system_error("cannot set EGRET_HOME");

  EGRET_ASSIGN(const auto fleet, FleetAccess::open(globals));
  auto listener = net::listening_socket(net::host_network, address);
  if (!listener) return error("{}; choose another port with --listen", listener.error().message);
  address = net::local_endpoint(*listener);
  // Until every gateway knows of the port, nothing is answered there.
  EGRET_ASSIGN(const Fd mark, proxy::Dashboards::announce(address.port));
  EGRET_ASSIGN(const Fd stop, queue_stop_signals());

  print("http://{}/dashboard{}", address.text(), chosen ? "" : "#token=" + token);
  say("whoever has {} can approve requests, and start and kill runs",
      chosen ? fmt::format("the token in {}", dashboard_token_variable) : "that address");
  EGRET_TRY(finish_output());
  control::serve_web(
      *listener, stop,
      {[&token](const http::RequestHead& head) { return control::dashboard_refusal(head, token); },
       [&](const control::WebCall& call) { return answer_call(state, fleet, call); }});
  return exit_success;
}

}  // namespace

Command dashboard_command() {
  const auto listen = std::make_shared<std::optional<std::string>>();
  return {.name = "dashboard",
          .summary = "Serve the web page and the REST API, on loopback",
          .parameters = {{"--listen", listen.get(),
                          "127.0.0.1:3129 by default; port 0 takes a free one", "ADDR:PORT"}},
          .run = [listen](const Globals& globals) { return run_dashboard(globals, *listen); }};
}

}  // namespace egret::cli
