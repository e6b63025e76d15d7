#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace egret::cli {

// How many columns wide stdout is. Nothing unless it is a terminal that knows.
std::optional<std::size_t> output_width();

// Prints rows in columns, with whatever they hold made printable. It holds back a bounded number
// of rows to size the columns by, and they only ever widen. With no rows it prints nothing.
class TextTable {
 public:
  struct Column {
    std::string heading;
    std::size_t least = 12;    // It is cut to less than this only as a last resort.
    bool dispensable = false;  // Left out, sooner than that. The rightmost goes first.
  };

  // With a width, cells that would make a line longer are cut, and end in `…`.
  TextTable(std::vector<Column> columns, std::optional<std::size_t> width);

  // Aligns the column to the right, and spares it from being cut.
  void mark_numeric(std::size_t column) { numeric_[column] = true; }

  // One cell for each column.
  void add(std::vector<std::string> row);
  void flush();

 private:
  void hold(std::vector<std::string> row);
  std::vector<std::size_t> fitted_widths();

  std::vector<Column> columns_;
  std::optional<std::size_t> width_;
  std::vector<bool> numeric_;
  std::vector<bool> left_out_;
  std::vector<std::size_t> widest_;
  std::vector<std::vector<std::string>> rows_;
  std::size_t held_bytes_ = 0;
  bool has_heading_ = false;
  bool has_printed_ = false;
};

}  // namespace egret::cli
