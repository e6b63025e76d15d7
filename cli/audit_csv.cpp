#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/audit_output.h"
#include "cli/audit_text.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

// After these comes `other`, with every member that has no column.
constexpr auto csv_columns = std::to_array<std::string_view>(
    {"time",      "run",      "agent",       "event",       "seq",      "decision", "rule",
     "reason",    "detail",   "method",      "scheme",      "host",     "port",     "path",
     "query",     "client",   "address",     "credentials", "findings", "outcome",  "status",
     "bytes_out", "bytes_in", "duration_ms", "error",       "preset"});

// These follow `other`, so that no column has moved.
constexpr auto later_csv_columns = std::to_array<std::string_view>({"acts", "observed"});

bool has_csv_column(std::string_view name) {
  return std::ranges::count(csv_columns, name) + std::ranges::count(later_csv_columns, name) > 0;
}

bool starts_formula(std::string_view text) {
  constexpr auto signs =
      std::to_array<std::string_view>({"=", "+", "-", "@", "＝", "＋", "－", "＠"});
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::any_of(signs.begin(), signs.end(),
                     [text](std::string_view sign) { return text.starts_with(sign); });
}

// An apostrophe keeps a formula as text. Where the list separator is `;`, a spreadsheet starts a
// new cell there, whatever the quotes say.
std::string csv_cell(std::string_view raw) {
  const std::string text = printable(raw);
  std::string cell;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts_cell = i == 0 || text[i - 1] == ';';
    if (starts_cell && starts_formula(std::string_view(text).substr(i))) cell += '\'';
    cell.append(text[i] == '"' ? 2 : 1, text[i]);
  }
  return cell.find_first_of(",;\"") == std::string::npos ? cell : '"' + cell + '"';
}

class CsvPrinter : public EventPrinter {
 public:
  CsvPrinter() {
    print_line(
        fmt::format("{},other,{}", fmt::join(csv_columns, ","), fmt::join(later_csv_columns, ",")));
  }

  void add(const audit::Event& event) override {
    std::string row;
    for (const auto name : csv_columns) row.append(csv_cell(member_text(event, name))) += ',';
    row += csv_cell(other_members(event, has_csv_column));
    for (const auto name : later_csv_columns) row.append(",") += csv_cell(member_text(event, name));
    print_line(row);
  }
};

class CsvRowPrinter : public RowPrinter {
 public:
  explicit CsvRowPrinter(const std::vector<std::string>& columns) {
    print_cells({columns.begin(), columns.end()});
  }

  void add(const Row& row) override { print_cells(row); }

 private:
  // A number is never a formula, though it may start with a minus.
  static void print_cells(const Row& row) {
    std::string line;
    for (const auto& cell : row) {
      const auto* text = std::get_if<std::string>(&cell);
      line.append(text != nullptr ? csv_cell(*text) : cell_text(cell)) += ',';
    }
    line.pop_back();
    print_line(line.empty() ? R"("")" : line);  // Readers skip a blank line.
  }
};

}  // namespace

std::unique_ptr<RowPrinter> csv_row_printer(const std::vector<std::string>& columns) {
  return std::make_unique<CsvRowPrinter>(columns);
}

std::unique_ptr<EventPrinter> csv_printer() { return std::make_unique<CsvPrinter>(); }

}  // namespace egret::cli
