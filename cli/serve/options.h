#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"

namespace egret::cli {

// What `serve` is told on the command line.
struct ServeOptions {
  std::vector<std::string> listen;
  std::vector<std::string> transparent;
  bool no_proxy_auth = false;
  std::optional<std::string> admin;
  std::optional<std::string> export_folder;
  std::optional<std::string> threads;
  std::optional<std::string> agent_memory;
  std::optional<std::string> drain;
  bool no_watch = false;
  std::optional<std::string> log_format;
  bool audit_stdout = false;

  std::vector<Parameter> parameters() {
    return {
        {"--listen", &listen, "Take proxy clients here (default 127.0.0.1:3128)",
         "[AGENT=]ADDR:PORT"},
        {"--transparent", &transparent, "Answer DNS, and ports 80 and 443, at this address",
         "[AGENT=]ADDR"},
        {"--no-proxy-auth", &no_proxy_auth,
         "Beyond loopback too, let a listener stand for its one agent"},
        {"--admin", &admin, "Serve /healthz, /readyz and /metrics here", "ADDR:PORT"},
        {"--export", &export_folder, "Keep each agent's variables and CA files here", "DIR"},
        {"--threads", &threads, "How many threads serve clients (default: one a core)", "N"},
        {"--agent-memory", &agent_memory, "How much memory each agent may use (default 512MiB)",
         "SIZE"},
        {"--drain", &drain, "How long requests may go on after SIGTERM (default 30s)", "DURATION"},
        {"--no-watch", &no_watch, "Reload a policy only on SIGHUP, `reload` or `allow`"},
        {"--log-format",
         &log_format,
         "Messages as text (the default) or json",
         "FORMAT",
         {"text", "json"}},
        {"--audit-stdout", &audit_stdout, "Copy the audit log's lines to stdout"}};
  }
};

}  // namespace egret::cli
