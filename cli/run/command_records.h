// How a program's start is shown to the operator, and written to the log.
#pragma once

#include "proxy/agent.h"
#include "sandbox-launcher/commands/matching.h"

namespace egret::cli {

// A launch with its secrets removed, and cut to a size that a record can hold.
struct ShownCommand {
  std::vector<std::string> words;
  std::string program;
  std::string folder;
  bool is_disguised = false;  // Whether the first word is not the name that it was called by.

  static ShownCommand of(const sandbox::commands::Launch& launch, const proxy::Agent& agent);

  // As it would be typed. A disguised one has its program in front.
  std::string line() const;
};

struct CommandVerdict {
  std::string reason;  // Empty if it may start.
  std::string detail;
  std::string rule;
  std::string preset;
  std::string approval;
  bool may_pass = false;  // Whether a later try could fare better.

  bool allows() const { return reason.empty(); }
};

// `scope` is what an answer for the run covers, and what makes two prompts one.
proxy::Approvals::Question question_about_command(const ShownCommand& command,
                                                  const std::string& rule, const Digest& scope,
                                                  const std::string& agent);

// Writes the `command` event out, and counts a denial for the summary. An error means that the
// kernel does not have the record, so that the program must not start.
Status record_command(const ShownCommand& command, const CommandVerdict& verdict,
                      const proxy::Agent& agent);

// What the refused process reads on its stderr.
std::string refusal_line(const ShownCommand& command, const CommandVerdict& verdict);

}  // namespace egret::cli
