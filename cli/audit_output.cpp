#include "cli/audit_output.h"

#include <cmath>

#include "base/json_writer.h"
#include "cli/audit_text.h"
#include "cli/console.h"
#include "cli/text_table.h"

namespace egret::cli {
namespace {

class JsonEventPrinter : public EventPrinter {
 public:
  void add(const audit::Event& event) override { print_line(event.json()); }
};

class JsonRowPrinter : public RowPrinter {
 public:
  explicit JsonRowPrinter(std::vector<std::string> columns) : columns_(std::move(columns)) {}

  void add(const Row& row) override {
    std::string line;
    JsonWriter json(line);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const auto* real = std::get_if<double>(&row[i]);
      if (const auto* text = std::get_if<std::string>(&row[i])) {
        json.text(columns_[i], *text);
      } else if (real != nullptr ? std::isfinite(*real)
                                 : std::holds_alternative<std::int64_t>(row[i])) {
        json.raw(columns_[i], cell_text(row[i]));
      } else {
        json.null(columns_[i]);
      }
    }
    json.close();
    print_line(line);
  }

 private:
  std::vector<std::string> columns_;
};

std::optional<std::size_t> table_width(const OutputOptions& options) {
  return options.wide ? std::nullopt : output_width();
}

std::unique_ptr<RowPrinter> row_printer(const OutputOptions& options,
                                        std::vector<std::string> columns) {
  if (options.json) return std::make_unique<JsonRowPrinter>(std::move(columns));
  return options.csv ? csv_row_printer(columns) : table_row_printer(columns, table_width(options));
}

}  // namespace

std::vector<Parameter> OutputOptions::parameters() {
  return {json_parameter(),
          {"--csv", &csv, "Print CSV, with a heading row"},
          {"--wide", &wide, "Print the table whole, however narrow the terminal"}};
}

Parameter OutputOptions::json_parameter() {
  return {"--json", &json, "Print one JSON object a line"};
}

Status OutputOptions::check() const {
  if (json && csv) return error("give --json or --csv, not both");
  return {};
}

std::unique_ptr<EventPrinter> OutputOptions::event_printer() const {
  if (json) return std::make_unique<JsonEventPrinter>();
  return csv ? csv_printer() : table_printer(table_width(*this));
}

Status OutputOptions::print_rows(audit::index::Statement& rows, bool& printed) const {
  auto more = rows.step();
  if (!more) return more.error();
  printed = true;
  if (!*more && is_table()) say("no rows");
  const auto printer = row_printer(*this, rows.column_names());
  for (; more && *more; more = rows.step()) printer->add(rows.row());
  printer->flush();
  return more ? Status() : more.error();
}

}  // namespace egret::cli
