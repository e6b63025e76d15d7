#include "proxy/sidecar/metrics.h"

#include <fmt/format.h>

#include <numeric>

namespace egret::proxy {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

// The samples of one metric, which must stand together.
class Family {
 public:
  Family(std::string& out, std::string_view name, std::string_view type, std::string_view help)
      : out_(out), name_(name) {
    out_ += fmt::format("# HELP egret_{0} {1}\n# TYPE egret_{0} {2}\n", name, help, type);
  }

  template <typename Number>
  Family& add(std::initializer_list<std::string> labels, Number value,
              std::string_view suffix = "") {
    const std::string braces =
        labels.size() == 0 ? "" : fmt::format("{{{}}}", fmt::join(labels, ","));
    out_ += fmt::format("egret_{}{}{} {}\n", name_, suffix, braces, value);
    return *this;
  }

  void add_each(const Readings& readings, Meter::Counts Meter::*counts, std::string_view key) {
    for (const auto& [agent, meter] : readings.meters) {
      for (const auto& [value, count] : meter.*counts) {
        add({label("agent", agent), label(key, value)}, count);
      }
    }
  }

 private:
  std::string& out_;
  std::string_view name_;
};

template <typename Counts>
std::uint64_t sum_of(const Counts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

template <typename Add>
void for_each_agent(const Readings& readings, Add add) {
  for (const auto& [agent, meter] : readings.meters) {
    if (!agent.empty()) add(label("agent", agent), meter);
  }
}

void add_decisions(const Readings& readings, std::string& out) {
  Family requests(out, "requests_total", "counter", "Requests and tunnels, by decision.");
  for_each_agent(readings, [&](const std::string& agent, const Meter& meter) {
    std::uint64_t denied = 0;
    for (const auto& entry : meter.denied) denied += entry.second;
    requests.add({agent, label("decision", "allow")}, meter.allowed);
    requests.add({agent, label("decision", "deny")}, denied);
  });
  Family(out, "denials_total", "counter", "Denied requests and tunnels, by reason.")
      .add_each(readings, &Meter::denied, "reason");
  Family(out, "refused_connections_total", "counter", "Connections refused before any request.")
      .add_each(readings, &Meter::refused, "reason");
  Family(out, "credential_uses_total", "counter", "Requests that carried a real credential.")
      .add_each(readings, &Meter::credentials, "credential");
  Family(out, "findings_total", "counter", "Requests with a finding.")
      .add_each(readings, &Meter::findings, "finding");
}

void add_outcomes(const Readings& readings, std::string& out) {
  Family open(out, "requests_in_progress", "gauge", "Allowed requests that have not ended.");
  for_each_agent(readings, [&](const std::string& agent, const Meter& meter) {
    open.add({agent}, meter.allowed - sum_of(meter.outcomes));
  });
  Family outcomes(out, "outcomes_total", "counter", "Allowed requests, by how they ended.");
  for_each_agent(readings, [&](const std::string& agent, const Meter& meter) {
    for (std::size_t i = 0; i < meter.outcomes.size(); ++i) {
      const auto name = audit::name_of(static_cast<audit::Outcome>(i));
      outcomes.add({agent, label("outcome", name)}, meter.outcomes.at(i));
    }
  });
  Family bytes(out, "body_bytes_total", "counter", "Body bytes out to origins and in from them.");
  for_each_agent(readings, [&](const std::string& agent, const Meter& meter) {
    bytes.add({agent, label("direction", "out")}, meter.bytes_out);
    bytes.add({agent, label("direction", "in")}, meter.bytes_in);
  });
}

void add_durations(const Readings& readings, std::string& out) {
  const auto seconds = [](std::uint64_t ms) { return static_cast<double>(ms) / 1000; };
  Family durations(out, "request_duration_seconds", "histogram", "How long allowed requests took.");
  for_each_agent(readings, [&](const std::string& agent, const Meter& meter) {
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < meter.durations.size(); ++i) {
      const bool last = i == Meter::duration_bounds_ms.size();
      const std::string bound =
          last ? "+Inf" : fmt::format("{}", seconds(Meter::duration_bounds_ms.at(i)));
      durations.add({agent, label("le", bound)}, count += meter.durations.at(i), "_bucket");
    }
    durations.add({agent}, seconds(meter.total_duration_ms), "_sum").add({agent}, count, "_count");
  });
}

void add_state(const Readings& readings, std::string& out) {
  Family(out, "ready", "gauge", "1 if /readyz answers 200.").add({}, int{readings.ready});
  Family(out, "connections", "gauge", "Clients' open connections.").add({}, readings.connections);
  Family(out, "threads", "gauge", "Threads that serve clients.").add({}, readings.threads);
  Family(out, "reloads_total", "counter", "Policy files that were read again, by result.")
      .add({label("result", "applied")}, readings.reloads_applied)
      .add({label("result", "rejected")}, readings.reloads_rejected);
  Family(out, "last_reload_successful", "gauge", "0 while some policy file is rejected.")
      .add({}, int{readings.last_reload_ok});
  Family policies(out, "policy_info", "gauge", "The SHA-256 of each policy in force.");
  for (const auto& [agent, digest] : readings.policy_digests) {
    policies.add({label("agent", agent), label("digest", digest)}, 1);
  }
  Family faults(out, "credentials_unavailable", "gauge", "Credentials whose source has failed.");
  for (const auto& [agent, count] : readings.unavailable_credentials) {
    faults.add({label("agent", agent)}, count);
  }
  if (!readings.fleet) return;
  Family(out, "fleet_connected", "gauge", "0 while the fleet's database cannot be reached.")
      .add({}, int{readings.fleet->is_reachable()});
}

void add_resources(const Readings& readings, std::string& out) {
  Family memory(out, "agent_memory_bytes", "gauge", "What counts against --agent-memory.");
  for (const auto& [agent, size] : readings.memory) memory.add({label("agent", agent)}, size);
  if (!readings.process) return;
  Family(out, "resident_memory_bytes", "gauge", "The process's resident memory.")
      .add({}, readings.process->resident_bytes);
  Family(out, "open_descriptors", "gauge", "The process's open descriptors.")
      .add({}, readings.process->descriptors);
}

}  // namespace

std::string format_metrics(const Readings& readings) {
  std::string out;
  add_state(readings, out);
  add_resources(readings, out);
  add_decisions(readings, out);
  add_outcomes(readings, out);
  add_durations(readings, out);
  return out;
}

}  // namespace egret::proxy
