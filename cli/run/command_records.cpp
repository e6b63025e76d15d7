#include "cli/run/command_records.h"

#include "base/text.h"
#include "sandbox-launcher/commands/passwords.h"

namespace egret::cli {
namespace {

constexpr std::size_t most_shown_command_bytes = 12'000;
constexpr std::size_t most_brief_command_bytes = 300;

std::string brief_line_of(const ShownCommand& command) {
  return clipped(command.line(), most_brief_command_bytes);
}

}  // namespace

ShownCommand ShownCommand::of(const sandbox::commands::Launch& launch, const proxy::Agent& agent) {
  constexpr std::size_t longest_word = 4000;
  constexpr std::size_t most_read = longest_word + 2 * proxy::longest_match;
  proxy::LeakFinder::Search search(agent.leaks);
  const auto safe = [&](std::string_view text) {
    const std::string rest = search.excerpt(text.substr(0, most_read), text.size() <= most_read);
    return agent.oversight->news->log().open(agent.name).chain.concealed(rest);
  };
  ShownCommand shown{.program = safe(launch.program.native()),
                     .folder = safe(launch.folder.native())};
  shown.is_disguised =
      !launch.words.empty() && Path(launch.words.front()).filename() != launch.called.filename();
  for (std::size_t size = 0; const std::string& word : launch.words) {
    if (size > most_shown_command_bytes) break;
    size += std::min(shown.words.emplace_back(safe(word)).size(), longest_word) + 4;
  }
  shown.words = sandbox::commands::without_passwords(std::move(shown.words));
  for (std::string& word : shown.words) word = clipped(word, longest_word);
  if (const std::size_t left_out = launch.words.size() - shown.words.size(); left_out > 0)
    shown.words.push_back(fmt::format("(and {} more)", left_out));
  return shown;
}

std::string ShownCommand::line() const {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + shell_quote(word);
  if (words.empty()) return program.empty() ? "a program" : shell_quote(program);
  return is_disguised ? fmt::format("[{}] {}", program, text) : text;
}

// It has every member that a request's has, for the sake of those who read them.
proxy::Approvals::Question question_about_command(const ShownCommand& command,
                                                  const std::string& rule, const Digest& scope,
                                                  const std::string& agent) {
  audit::Event shown;
  for (const char* first : {"id", "time", "expires", "run"}) shown.set(first, "");
  shown.set("agent", agent);
  shown.set("command", command.words);
  shown.set("folder", command.folder);
  shown.set("method", "EXEC");
  shown.set("path", command.program);
  shown.set("url", command.line());
  shown.set("summary", printable("the command " + brief_line_of(command)));
  shown.set("reason", "ask_rule");
  shown.set("rule", rule);
  shown.set("choices", std::vector<std::string>{"once", "run"});
  shown.set("why_not_always", "a rule under `commands.ask` matches it");
  for (const char* name : {"scheme", "host", "query", "preview", "suggested_rule"})
    shown.set(name, "");
  for (const char* name : {"port", "body_size"}) shown.set(name, 0);
  for (const char* name : {"other_methods", "acts", "credentials", "findings", "headers"})
    shown.set(name, std::vector<std::string>());
  return {scope, scope, std::move(shown), [](const policy::Policy&) { return false; }};
}

Status record_command(const ShownCommand& command, const CommandVerdict& verdict,
                      const proxy::Agent& agent) {
  proxy::Newsdesk& news = *agent.oversight->news;
  const proxy::Logbook::Page page = news.log().open(agent.name);
  const auto append = [&] {
    page.chain.append("command",
                      {{"decision", std::string_view(verdict.allows() ? "allow" : "deny")},
                       {"rule", std::string_view(verdict.rule)},
                       {"preset", std::string_view(verdict.preset)},
                       {"reason", std::string_view(verdict.reason)},
                       {"detail", std::string_view(verdict.detail)},
                       {"command", command.words},
                       {"program", std::string_view(command.program)},
                       {"folder", std::string_view(command.folder)},
                       {"approval", std::string_view(verdict.approval)}});
  };
  if (verdict.allows()) {
    append();
  } else {
    page.flood.pass({.reason = "command"}, page.chain, audit::current_time(), append);
    proxy::Tally::Denied denied{"the command " + brief_line_of(command), verdict.reason,
                                verdict.detail};
    news.post_denial(agent.name, denied);
    page.tally.add(std::move(denied));
  }
  EGRET_TRY(page.chain.flush());
  return {};
}

std::string refusal_line(const ShownCommand& command, const CommandVerdict& verdict) {
  return printable(fmt::format("egret: refused to run `{}`: {}.{}", brief_line_of(command),
                               verdict.detail,
                               verdict.may_pass ? "" : " Retrying won't help; ask the operator.")) +
         '\n';
}

}  // namespace egret::cli
