#include "cli/run/command_gate.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <tuple>

#include "base/thread.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

using sandbox::Say;
using sandbox::commands::Launch;

constexpr std::size_t remembered_attempts = 4096;
constexpr std::chrono::seconds command_checkpoint_delay{1};

std::optional<Launch> launch_in(const sandbox::Message& message) {
  struct stat info {};
  if (message.descriptors.size() != 3) return std::nullopt;
  const int file = message.descriptors.front().get();
  if (::fstat(file, &info) != 0 ||
      std::cmp_greater(info.st_size, 2 * sandbox::commands::max_argument_bytes)) {
    return std::nullopt;
  }
  std::string bytes(static_cast<std::size_t>(info.st_size), '\0');
  if (::pread(file, bytes.data(), bytes.size(), 0) != info.st_size) return std::nullopt;
  return Launch::decode(bytes);
}

// No part holds a zero byte.
Digest scope_of_command(const Launch& launch, const sandbox::commands::Match& found) {
  std::string text = fmt::format("command {} {}", found.denies, found.rule->text());
  for (const std::string& part : {launch.folder.native(), found.name}) (text += '\0') += part;
  for (const std::string& word : found.arguments) (text += '\0') += word;
  return sha256(text);
}

CommandVerdict refused_at_prompt(CommandVerdict verdict, std::string_view why) {
  verdict.reason = "approval";
  verdict.detail = fmt::format("the rule `{}` asks about it, and {}", verdict.rule, why);
  return verdict;
}

}  // namespace

Status check_command_gate(const sandbox::commands::Rules& rules, sandbox::Backend backend) {
  if (!rules.need_gate() || backend != sandbox::Backend::gvisor) return {};
  return error(
      "`commands` cannot be enforced under gVisor, which has no means to hold a program's start; "
      "use the netns or the docker backend, or remove the section");
}

CommandGate::CommandGate(sandbox::Channel channel, const sandbox::SandboxPlan& plan, Terms terms)
    : init_(std::move(channel)),
      plan_(plan),
      bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      terms_(std::move(terms)) {
  if (!bell_) throw std::system_error(errno, std::generic_category(), "eventfd");
  thread_ = thread_without_signals([this] { keep(); });
}

CommandGate::~CommandGate() {
  ::shutdown(init_.fd(), SHUT_RDWR);
  thread_.join();
}

void CommandGate::adopt(Terms terms) {
  const std::scoped_lock lock(mail_mutex_);
  next_terms_ = std::move(terms);
  ::eventfd_write(bell_.get(), 1);
}

// Once the channel is shut, init ends the run, and nothing more starts.
void CommandGate::keep() {
  for (Status heard; heard;) {
    std::array<pollfd, 2> waits{{{init_.fd(), POLLIN, 0}, {bell_.get(), POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), patience_ms());
    const net::Time now = net::Clock::now();
    for (const auto& [ticket, held] : held_) {
      if (now >= held.place->deadline())
        terms_.agent->oversight->approvals.expire(held.place->id());
    }
    read_mail();
    if (waits[0].revents != 0) heard = hear_init();
    if (!heard && heard.error().code != 0) complain(heard.error().message);
    if (checkpoint_due_ && now >= *checkpoint_due_) {
      checkpoint_due_ = now + command_checkpoint_delay;
      if (!terms_.agent->oversight->news->log().checkpoint()) checkpoint_due_.reset();
    }
  }
  ::shutdown(init_.fd(), SHUT_RDWR);
  while (!held_.empty()) withdraw(held_.begin()->first, false);
}

int CommandGate::patience_ms() const {
  net::Time next = checkpoint_due_.value_or(net::Time::max());
  for (const auto& [ticket, held] : held_) next = std::min(next, held.place->deadline());
  if (next == net::Time::max()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(next - net::Clock::now());
  return static_cast<int>(std::max<std::int64_t>(left.count(), 0));
}

Status CommandGate::hear_init() {
  EGRET_ASSIGN(const sandbox::Message message, init_.receive());
  const auto ticket = sandbox::commands::ticket_in(message.text);
  if (!ticket) return error("the sandbox has ended");
  if (message.what == Say::launch) {
    judge(*ticket, message);
  } else {
    withdraw(*ticket, message.number != 0);
  }
  return {};
}

void CommandGate::judge(Ticket ticket, const sandbox::Message& message) {
  const auto launch = launch_in(message);
  if (!launch) {
    conclude(ticket, {}, {"unreadable", "egret cannot read what the process asks for"});
    return;
  }
  const Fd& root = message.descriptors[2];
  sandbox::commands::View view(plan_, originals_.find(terms_.rules, plan_, root), root,
                               message.descriptors[1]);
  const auto found = match(terms_.rules, *launch, view);
  if (view.is_out_of_time()) {
    conclude(ticket, ShownCommand::of(*launch, *terms_.agent),
             {.reason = "unreadable",
              .detail = "its paths take too long to look at; give it fewer at a time",
              .may_pass = true});
  } else if (found) {
    judge_match(ticket, *launch, *found);
  } else if (terms_.rules.logs_all || held_.contains(ticket)) {
    conclude(ticket, ShownCommand::of(*launch, *terms_.agent), {});
  } else {
    tell_init(Say::let_start, ticket);
  }
}

void CommandGate::judge_match(Ticket ticket, const Launch& launch,
                              const sandbox::commands::Match& found) {
  const Digest scope = scope_of_command(launch, found);
  const std::string attempt = launch.process + std::string(scope.view());
  if (const auto held = held_.find(ticket); held != held_.end() && held->second.attempt == attempt)
    return;
  held_.erase(ticket);
  const auto known = settled_.find(attempt);
  if (known != settled_.end() && known->second.is_recorded) {
    if (!known->second.verdict.allows()) return tell_init(Say::refuse, ticket);
    if (!terms_.rules.logs_all) return tell_init(Say::let_start, ticket);
  }

  ShownCommand command = ShownCommand::of(launch, *terms_.agent);
  CommandVerdict verdict{.rule = found.rule->text(), .preset = found.rule->preset};
  if (known != settled_.end()) {
    verdict = known->second.verdict;
  } else if (found.denies) {
    verdict.reason = "deny_rule";
    verdict.detail = fmt::format("the rule `{}`{} denies it", verdict.rule,
                                 found.rule->is_of_base ? " of the base policy" : "");
  } else if (auto standing = terms_.agent->oversight->approvals.standing_answer(scope)) {
    verdict.approval = std::move(*standing);
  } else {
    return hold(ticket, {attempt, std::move(command), std::move(verdict)}, scope);
  }
  const bool is_recorded = conclude(ticket, command, verdict);
  remember(attempt, {std::move(verdict), is_recorded});
}

void CommandGate::hold(Ticket ticket, Held held, const Digest& scope) {
  const proxy::Agent& agent = *terms_.agent;
  const auto wake = [this, ticket, attempt = held.attempt](std::optional<proxy::Denial> denial) {
    const std::scoped_lock lock(mail_mutex_);
    answers_.push_back({ticket, attempt, std::move(denial)});
    ::eventfd_write(bell_.get(), 1);
  };
  auto place = agent.oversight->approvals.hold(
      question_about_command(held.command, held.verdict.rule, scope, agent.name),
      agent.policy.approval_timeout, wake);
  if (!place) {
    held.verdict.reason = "approval";
    held.verdict.detail = place.error().detail;
    held.verdict.may_pass = true;
    conclude(ticket, held.command, held.verdict);
    return remember(held.attempt, {held.verdict, true});
  }
  held.place = std::move(*place);
  held.verdict.approval = held.place->id();
  held_.emplace(ticket, std::move(held));
  tell_init(Say::held, ticket);
}

// An approval is for what was shown. So the process is read again, and gets it only if it is still
// making that attempt.
void CommandGate::read_mail() {
  std::vector<Answer> answers;
  std::optional<Terms> terms;
  {
    const std::scoped_lock lock(mail_mutex_);
    eventfd_t rings = 0;
    if (::eventfd_read(bell_.get(), &rings) != 0) return;
    answers.swap(answers_);
    terms.swap(next_terms_);
  }
  if (terms) {
    terms_ = std::move(*terms);
    originals_ = {};
    for (const auto& [ticket, held] : held_) tell_init(Say::look_again, ticket);
  }
  for (const auto& [ticket, attempt, denial] : answers) {
    const auto found = held_.find(ticket);
    if (found == held_.end() || found->second.attempt != attempt) continue;
    Held held = std::move(held_.extract(found).mapped());
    if (denial) {
      held.verdict = refused_at_prompt(held.verdict, net::Clock::now() >= held.place->deadline()
                                                         ? "no approval came in time"
                                                         : "the operator denied it");
      conclude(ticket, held.command, held.verdict);
    } else {
      tell_init(Say::look_again, ticket);
    }
    remember(attempt, {held.verdict, denial.has_value()});
  }
}

// After a signal, a shell's child goes on to the next folder of PATH, and must not ask again.
void CommandGate::withdraw(Ticket ticket, bool was_interrupted) {
  auto entry = held_.extract(ticket);
  if (!entry) return;
  Held& held = entry.mapped();
  held.place.reset();
  held.verdict = refused_at_prompt(held.verdict, "it stopped waiting before an answer came");
  conclude(ticket, held.command, held.verdict);
  if (was_interrupted) remember(held.attempt, {held.verdict, true});
}

void CommandGate::remember(const std::string& attempt, Settled settled) {
  if (settled_.insert_or_assign(attempt, std::move(settled)).second)
    settled_order_.push_back(attempt);
  if (settled_order_.size() <= remembered_attempts) return;
  settled_.erase(settled_order_.front());
  settled_order_.pop_front();
}

// Returns whether the verdict is in the log. The writer keeps a record that it could not write, and
// so that of a start is followed by one that takes it back.
bool CommandGate::conclude(Ticket ticket, const ShownCommand& command, CommandVerdict verdict) {
  held_.erase(ticket);
  const bool is_recorded = record_command(command, verdict, *terms_.agent).ok();
  if (!is_recorded && verdict.allows()) {
    verdict.reason = "audit_unavailable";
    verdict.detail = "the log cannot be written, and nothing starts without its record";
    verdict.may_pass = true;
    std::ignore = record_command(command, verdict, *terms_.agent);
  }
  if (verdict.allows()) {
    tell_init(Say::let_start, ticket);
  } else {
    tell_init(Say::refuse, ticket, refusal_line(command, verdict));
  }
  if (!checkpoint_due_) checkpoint_due_ = net::Clock::now() + command_checkpoint_delay;
  return is_recorded;
}

// If init is gone, its channel is about to say so.
void CommandGate::tell_init(Say what, Ticket ticket, std::string_view line) const {
  std::ignore = init_.send(what, 0, std::string(sandbox::bytes_of(ticket)).append(line));
}

}  // namespace egret::cli
