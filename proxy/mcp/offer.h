#pragma once

#include <optional>
#include <string>

#include "policy/deep/judge.h"
#include "proxy/pipeline/findings.h"

namespace egret::proxy {
struct Agent;
}  // namespace egret::proxy

namespace egret::proxy::mcp {

// What one server may offer one agent, over HTTP or behind `egret mcp`.
struct Offer {
  const Agent& agent;
  policy::McpServer server;
  std::string name;  // For pins and people: a URL, or `stdio/NAME`.
  bool pins = false;

  // What takes the place of one of the server's messages, or nothing if it passes: the same with
  // shorter lists, or an error for a list that cannot be read. It checks the pins of the tools that
  // stay. Whatever is amiss is a finding, and the operator is told.
  std::optional<std::string> screen(std::string_view message, Findings& findings) const;
};

}  // namespace egret::proxy::mcp
