#include "cli/audit_report.h"

#include <fcntl.h>

#include <memory>

#include "audit/report/review.h"
#include "base/text.h"
#include "cli/audit_report_view.h"
#include "cli/audit_source.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

struct ReportOptions {
  std::shared_ptr<QueryOptions> query;
  bool html = false;
  std::optional<std::string> top;
  std::optional<std::string> file;
};

Result<std::size_t> items_to_show(const std::optional<std::string>& typed) {
  if (!typed) return std::size_t{10};
  if (*typed == "all") return SIZE_MAX;
  const auto number = parse_number<std::size_t>(*typed);
  if (!number || *number == 0) {
    return error(R"(--top: "{}" is not a count; give a number from 1, or "all")",
                 printable(*typed));
  }
  return *number;
}

Status save_page(const std::string& file, std::string_view page) {
  EGRET_ASSIGN(const Fd fd, open_file(file, O_WRONLY | O_CREAT | O_TRUNC));
  return write_all(fd.get(), page, file);
}

Result<int> report_on_log(const Globals& globals, const ReportOptions& options) {
  const QueryOptions& query = *options.query;
  if (query != QueryOptions{query.filters, {.json = query.output.json}, query.deny}) {
    return error("audit report takes only filters, --top, --json and --html");
  }
  if (query.output.json && options.html) return error("give --json or --html, not both");
  if (options.file && !options.html) {
    return error("a FILE is where --html writes its page; to read another log, give --log PATH");
  }
  EGRET_ASSIGN(const std::size_t top, items_to_show(options.top));
  EGRET_ASSIGN(audit::Filter filter, query.filters.filter());
  filter.denied = query.deny;
  // All of it, since what came earlier tells what is new.
  EGRET_ASSIGN(const LogSource log, LogSource::open(query.filters, globals, {}));
  EGRET_ASSIGN(const auto report, audit::report::review_log(log.home(), filter));
  warn_of_unreadable_lines(report.unreadable);

  const ReportView view(report, top, query.filters, query.deny);
  if (query.output.json) {
    const ReportJson json = report_json(view);
    std::ranges::for_each(json.items, print_line);
    std::ranges::for_each(json.credentials, print_line);
    print_line(json.summary);
  } else if (options.file) {
    EGRET_TRY(save_page(*options.file, report_page(view) + '\n'));
  } else if (options.html) {
    print_line(report_page(view));
  } else if (report.first) {
    print_report_as_text(view);
  } else {
    say("no events match");
  }
  return exit_success;
}

}  // namespace

Command audit_report_command(const std::shared_ptr<QueryOptions>& query) {
  const auto options = std::make_shared<ReportOptions>();
  options->query = query;
  auto parameters = query->filters.parameters();
  parameters.insert(parameters.begin(), {"--deny", &query->deny, "Only what was denied"});
  parameters.push_back({"--top", &options->top, "How many to show: 10 by default, or all", "N"});
  parameters.push_back(query->output.json_parameter());
  parameters.push_back({"--html", &options->html, "Write one self-contained page"});
  parameters.push_back({"FILE", &options->file, "Where --html writes, in place of stdout"});
  return {.name = "report",
          .summary = "Rank what deserves a look, and say why",
          .parameters = std::move(parameters),
          .run = [options](const Globals& globals) { return report_on_log(globals, *options); }};
}

}  // namespace egret::cli
