#include <algorithm>
#include <array>
#include <vector>

#include "audit/filter.h"
#include "base/text.h"
#include "cli/audit_output.h"
#include "cli/audit_text.h"
#include "cli/text_table.h"

namespace egret::cli {
namespace {

// `200`, `403 no_rule` or `502 failed`.
std::string result_cell(const audit::Event& event) {
  const auto status = event.number("status").value_or(0);
  std::string_view word = event.text("reason");
  if (word.empty() && event.text("outcome") != "complete") word = event.text("outcome");
  return std::string(trim(fmt::format("{} {}", status != 0 ? std::to_string(status) : "", word)));
}

bool is_left_out_of_request(std::string_view name) {
  return name != "acts" && name != "credentials" && name != "findings" && name != "error";
}

bool is_left_out_of_event(std::string_view name) {
  constexpr auto names =
      std::to_array<std::string_view>({"time", "run", "agent", "event", "seq", "decision", "reason",
                                       "host", "port", "client", "policy_digest", "base_digests",
                                       "policy_files", "observed", "status", "outcome", "address"});
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_left_out_of_command(std::string_view name) {
  return name != "program" && name != "folder" && name != "rule" && name != "approval";
}

std::vector<std::string> row_of(const audit::Event& event) {
  const bool request = event.text("event") == "request" || event.text("event") == "mcp";
  const bool command = event.text("event") == "command";
  const std::string notes = other_members(event, request   ? is_left_out_of_request
                                                 : command ? is_left_out_of_command
                                                           : is_left_out_of_event);
  std::string kind(event.text(request ? "decision" : "event"));
  if (!request && event.text("decision") == "deny") kind = "deny " + kind;
  if (audit::is_observed(event)) kind = request ? "observed" : "observed " + kind;

  return {local_time_of(event),        member_text(event, "run"),
          member_text(event, "agent"), std::move(kind),
          result_cell(event),          std::string(trim(target_of(event) + "  " + notes))};
}

class TablePrinter : public EventPrinter {
 public:
  explicit TablePrinter(std::optional<std::size_t> width)
      : table_({{.heading = "TIME", .least = 19},
                {.heading = "RUN", .dispensable = true},
                {.heading = "AGENT", .dispensable = true},
                {.heading = "EVENT", .least = 12},
                {.heading = "RESULT", .least = 16},
                {.heading = "WHAT", .least = 36}},
               width) {}

  void add(const audit::Event& event) override { table_.add(row_of(event)); }
  void flush() override { table_.flush(); }

 private:
  TextTable table_;
};

class TableRowPrinter : public RowPrinter {
 public:
  TableRowPrinter(const std::vector<std::string>& names, std::optional<std::size_t> width)
      : table_(columns_named(names), width) {}

  void add(const Row& row) override {
    std::vector<std::string> cells;
    cells.reserve(row.size());
    for (const auto& cell : row) {
      if (std::holds_alternative<std::int64_t>(cell) || std::holds_alternative<double>(cell)) {
        table_.mark_numeric(cells.size());
      }
      cells.push_back(cell_text(cell));
    }
    table_.add(std::move(cells));
  }
  void flush() override { table_.flush(); }

 private:
  static std::vector<TextTable::Column> columns_named(const std::vector<std::string>& names) {
    std::vector<TextTable::Column> columns;
    columns.reserve(names.size());
    for (const auto& name : names) columns.push_back({.heading = to_upper(name)});
    return columns;
  }

  TextTable table_;
};

}  // namespace

std::unique_ptr<EventPrinter> table_printer(std::optional<std::size_t> width) {
  return std::make_unique<TablePrinter>(width);
}

std::unique_ptr<RowPrinter> table_row_printer(const std::vector<std::string>& columns,
                                              std::optional<std::size_t> width) {
  return std::make_unique<TableRowPrinter>(columns, width);
}

}  // namespace egret::cli
