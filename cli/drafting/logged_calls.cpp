#include "cli/drafting/logged_calls.h"

#include <algorithm>

#include "audit/concealer.h"
#include "audit/log_reader.h"
#include "base/text.h"

namespace egret::cli {
namespace {

bool is_cut_short(const audit::Event& event, std::string_view member) {
  return std::ranges::count(event.texts("truncated"), member) > 0;
}

// The log spells a byte that is not UTF-8 as `\xNN`.
bool is_respelt(std::string_view text) {
  return contains(text, audit::concealed_marker) || contains(text, "\\x");
}

bool is_as_sent(const audit::Event& event, std::string_view member) {
  return !is_cut_short(event, member) && !is_respelt(event.text(member));
}

void read_logged_acts(const audit::Event& event, policy::LoggedCall& call) {
  call.has_acts = !is_cut_short(event, "acts");
  for (const std::string& text : event.texts("acts")) {
    auto act = policy::Act::parse(text);
    call.has_acts = call.has_acts && act && !is_respelt(text);
    if (act) call.acts.push_back(std::move(*act));
  }
}

void read_logged_target(const audit::Event& event, policy::LoggedCall& call) {
  auto host = Host::parse(event.text("host"));
  const auto port = event.number("port").value_or(0);
  call.has_host = host && port >= 1 && port <= UINT16_MAX;
  if (call.has_host) {
    call.destination = {event.text("scheme") == "http" ? Scheme::http : Scheme::https,
                        std::move(*host), static_cast<std::uint16_t>(port)};
  }
  if (event.text("event") == "connect") {
    const bool is_tls = event.text("protocol") == name_of(policy::Carriage::passthrough);
    call.carriage = is_tls ? policy::Carriage::passthrough : policy::Carriage::tcp;
    return;
  }
  call.method = event.text("method");
  const auto others = event.texts("other_methods");
  call.other_methods.assign(others.begin(), others.end());
  call.path = event.text("path");
  call.parameters = event.text("query");
  call.has_path = !call.path.empty() && is_as_sent(event, "path") && is_as_sent(event, "method");
  call.has_parameters = is_as_sent(event, "query");
}

}  // namespace

std::optional<policy::LoggedCall> call_in(const audit::Event& event) {
  const std::string_view kind = event.text("event");
  if ((kind != "request" && kind != "connect" && kind != "mcp") || event.text("decision").empty())
    return std::nullopt;
  policy::LoggedCall call;
  read_logged_acts(event, call);
  if (kind == "mcp") {
    call.local_server = event.text("server");
    call.has_acts = call.has_acts && is_as_sent(event, "server");
  } else {
    read_logged_target(event, call);
  }
  return call;
}

bool is_by_base(const audit::Event& denial) {
  return contains(denial.text("detail"), "the base policy");
}

Result<std::size_t> read_each_event(const Path& home, const audit::Filter& filter,
                                    const std::function<void(const audit::Event&)>& take) {
  EGRET_ASSIGN(auto reader, audit::LogReader::open(home, filter));
  for (;;) {
    EGRET_ASSIGN(const auto event, reader.next());
    if (!event) return reader.take_unreadable();
    take(*event);
  }
}

}  // namespace egret::cli
