// The forms in which `egret audit` prints events and rows. What the agent sent stays text in each.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/event.h"
#include "audit/index/sqlite.h"
#include "cli/command.h"

namespace egret::cli {

class EventPrinter {
 public:
  virtual ~EventPrinter() = default;

  virtual void add(const audit::Event& event) = 0;

  // Prints whatever add() has held back.
  virtual void flush() {}
};

// The same for totals and the answers of SQL. A row has a cell for each column, and at least one.
class RowPrinter {
 public:
  using Row = std::vector<audit::index::Cell>;

  virtual ~RowPrinter() = default;
  virtual void add(const Row& row) = 0;
  virtual void flush() {}
};

struct OutputOptions {
  bool json = false;
  bool csv = false;
  bool wide = false;

  // They point into this object.
  std::vector<Parameter> parameters();
  Parameter json_parameter();

  Status check() const;
  bool is_table() const { return !json && !csv; }

  // CSV's heading is printed at once.
  std::unique_ptr<EventPrinter> event_printer() const;

  // Prints all of `rows`, and sets `printed` before any output.
  Status print_rows(audit::index::Statement& rows, bool& printed) const;

  bool operator==(const OutputOptions&) const = default;
};

std::unique_ptr<EventPrinter> csv_printer();
std::unique_ptr<RowPrinter> csv_row_printer(const std::vector<std::string>& columns);

// With a width, lines are cut to fit it.
std::unique_ptr<EventPrinter> table_printer(std::optional<std::size_t> width);
std::unique_ptr<RowPrinter> table_row_printer(const std::vector<std::string>& columns,
                                              std::optional<std::size_t> width);

}  // namespace egret::cli
