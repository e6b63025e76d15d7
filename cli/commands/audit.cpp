#include <poll.h>
#include <unistd.h>

#include <memory>

#include "audit/log_reader.h"
#include "cli/audit_filter.h"
#include "cli/audit_output.h"
#include "cli/audit_proof.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

struct AuditOptions {
  FilterOptions filters;
  bool deny = false;
  bool follow = false;
  bool json = false;
  bool csv = false;
};

class JsonEventPrinter : public EventPrinter {
 public:
  void add(const audit::Event& event) override { print_line(event.json()); }
};

std::unique_ptr<EventPrinter> printer_for(const AuditOptions& options) {
  if (options.json) return std::make_unique<JsonEventPrinter>();
  return options.csv ? csv_printer() : table_printer();
}

// Prints all that `reader` has for now, and returns how many events that was.
Result<std::size_t> print_events(audit::LogReader& reader, EventPrinter& printer) {
  for (std::size_t count = 0;; ++count) {
    const auto event = reader.next();
    if (event && *event) {
      printer.add(**event);
      continue;
    }
    printer.flush();
    if (!event) return event.error();
    warn_of_unreadable_lines(reader.take_unreadable());
    return count;
  }
}

// Waits a moment. False once nobody reads the output, as when `head` has had enough.
bool pause_for_more_events() {
  constexpr int pause_ms = 100;
  pollfd output{.fd = STDOUT_FILENO};
  return ::poll(&output, 1, pause_ms) <= 0;
}

Result<int> query_log(const AuditOptions& options) {
  if (options.json && options.csv) return error("give --json or --csv, not both");
  if (options.follow && options.filters.until) return error("give --follow or --until, not both");
  EGRET_ASSIGN(audit::Filter filter, options.filters.filter());
  filter.denied = options.deny;

  EGRET_ASSIGN(const Path state, options.filters.log_home());
  const auto reading = options.follow ? audit::Reading::follow : audit::Reading::snapshot;
  EGRET_ASSIGN(auto reader, audit::LogReader::open(state, filter, reading));
  const auto printer = printer_for(options);
  EGRET_ASSIGN(const std::size_t count, print_events(reader, *printer));
  if (count == 0 && !options.follow && !options.json && !options.csv) say("no events match");

  while (options.follow) {
    EGRET_TRY(finish_output());
    if (!pause_for_more_events()) break;
    EGRET_TRY(reader.refresh());
    EGRET_TRY(print_events(reader, *printer));
  }
  return exit_success;
}

// An option before a subcommand's name is the query's, and would be ignored.
Command refusing_query_options(Command command, const std::shared_ptr<AuditOptions>& options) {
  command.run = [options, name = command.name,
                 run = command.run](const Globals& globals) -> Result<int> {
    if (options->filters == FilterOptions{} && !options->deny && !options->follow && !options->csv)
      return run(globals);
    return error("audit {0} takes only its own options, after \"{0}\"", name);
  };
  return command;
}

}  // namespace

Command audit_command() {
  const auto options = std::make_shared<AuditOptions>();
  const Parameter json{"--json", &options->json, "Print one JSON object a line"};

  auto parameters = options->filters.parameters();
  parameters.insert(parameters.begin(), {"--deny", &options->deny, "Only what was denied"});
  parameters.push_back({"-f,--follow", &options->follow, "Keep printing events as they happen"});
  parameters.push_back(json);
  parameters.push_back({"--csv", &options->csv, "Print CSV, with a heading row"});

  return {.name = "audit",
          .summary = "Show what agents did, oldest first",
          .parameters = std::move(parameters),
          .run = [options](const Globals&) { return query_log(*options); },
          .subcommands = {
              refusing_query_options(audit_verify_command({options, &options->json}), options),
              refusing_query_options(audit_head_command(), options),
              refusing_query_options(audit_export_command(), options),
              refusing_query_options(audit_prune_command(), options)}};
}

}  // namespace egret::cli
