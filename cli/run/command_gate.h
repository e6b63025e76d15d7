#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "cli/run/command_records.h"
#include "sandbox-launcher/commands/view.h"
#include "sandbox-launcher/sandbox.h"

namespace egret::cli {

// Fails if the backend cannot enforce these rules.
Status check_command_gate(const sandbox::commands::Rules& rules, sandbox::Backend backend);

// Judges every program that is to start in a sandbox, from a thread of its own.
class CommandGate {
 public:
  struct Terms {
    sandbox::commands::Rules rules;
    std::shared_ptr<const proxy::Agent> agent;
  };

  // `channel` is from Sandbox::open_gate(). `plan` must outlive the gate.
  CommandGate(sandbox::Channel channel, const sandbox::SandboxPlan& plan, Terms terms);
  ~CommandGate();

  // What is held is judged again. Safe on any thread.
  void adopt(Terms terms);

 private:
  using Ticket = sandbox::commands::Ticket;

  struct Held {
    std::string attempt;
    ShownCommand command;
    CommandVerdict verdict;
    std::unique_ptr<proxy::Approvals::Place> place;
  };
  struct Answer {
    Ticket ticket = 0;
    std::string attempt;
    std::optional<proxy::Denial> denial;
  };
  struct Settled {
    CommandVerdict verdict;
    bool is_recorded = false;
  };

  void keep();
  int patience_ms() const;
  Status hear_init();
  void judge(Ticket ticket, const sandbox::Message& message);
  void judge_match(Ticket ticket, const sandbox::commands::Launch& launch,
                   const sandbox::commands::Match& found);
  void hold(Ticket ticket, Held held, const Digest& scope);
  void read_mail();
  void withdraw(Ticket ticket, bool was_interrupted);
  void remember(const std::string& attempt, Settled settled);
  bool conclude(Ticket ticket, const ShownCommand& command, CommandVerdict verdict);
  void tell_init(sandbox::Say what, Ticket ticket, std::string_view line = {}) const;

  const sandbox::Channel init_;
  const sandbox::SandboxPlan& plan_;
  const Fd bell_;

  std::mutex mail_mutex_;  // For these two, which other threads fill.
  std::vector<Answer> answers_;
  std::optional<Terms> next_terms_;

  Terms terms_;
  sandbox::commands::Originals originals_;
  std::map<Ticket, Held> held_;
  // An attempt is one process's try at one command. A shell makes it again for each folder of PATH,
  // and a shim for the program that it stands for, and all those get the first one's answer.
  std::map<std::string, Settled> settled_;
  std::deque<std::string> settled_order_;
  std::optional<net::Time> checkpoint_due_;
  std::thread thread_;
};

}  // namespace egret::cli
