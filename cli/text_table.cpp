#include "cli/text_table.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <utility>

#include "base/text.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

constexpr std::size_t most_rows_held = 1000;
constexpr std::size_t most_bytes_held = std::size_t{16} << 20;
constexpr std::size_t column_gap = 2;

// One long cell must not pad every other row to its length.
constexpr std::size_t most_padding = 120;

// `character` is well-formed UTF-8.
std::size_t columns_taken_by(std::string_view character) {
  if (character.size() == 1) return 1;
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  unsigned code = static_cast<unsigned char>(character[0]) & (0x7FU >> character.size());
  for (const char c : character.substr(1)) code = code << 6 | (static_cast<unsigned>(c) & 0x3F);
  const locale_t usual = ::uselocale(unicode);
  const int columns = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(usual);
  return columns < 0 ? 1 : static_cast<std::size_t>(columns);
}

struct TextExtent {
  std::size_t bytes = 0;
  std::size_t columns = 0;
};

// The longest start of a printable text that fits in `room`.
TextExtent extent_of(std::string_view text, std::size_t room = SIZE_MAX) {
  TextExtent extent;
  while (extent.bytes < text.size()) {
    const auto rest = text.substr(extent.bytes);
    const std::size_t length = std::max<std::size_t>(utf8_length(rest), 1);
    const std::size_t columns = columns_taken_by(rest.substr(0, length));
    if (extent.columns + columns > room) break;
    extent = {extent.bytes + length, extent.columns + columns};
  }
  return extent;
}

std::string cut_to(const std::string& text, std::size_t room) {
  if (extent_of(text, room).bytes == text.size()) return text;
  return text.substr(0, extent_of(text, std::max<std::size_t>(room, 1) - 1).bytes) + "…";
}

}  // namespace

std::optional<std::size_t> output_width() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

TextTable::TextTable(std::vector<Column> columns, std::optional<std::size_t> width)
    : columns_(std::move(columns)),
      width_(width),
      numeric_(columns_.size()),
      left_out_(columns_.size()),
      widest_(columns_.size()) {}

void TextTable::add(std::vector<std::string> row) {
  if (!std::exchange(has_heading_, true)) {
    std::vector<std::string> headings;
    headings.reserve(columns_.size());
    for (const auto& column : columns_) headings.push_back(column.heading);
    hold(std::move(headings));
  }
  hold(std::move(row));
  if (rows_.size() >= most_rows_held || held_bytes_ >= most_bytes_held) flush();
}

void TextTable::hold(std::vector<std::string> row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = printable(row[i]);
    held_bytes_ += row[i].size();
    const std::size_t columns = extent_of(row[i]).columns;
    widest_[i] = std::max(widest_[i], std::min(columns, width_.value_or(most_padding)));
  }
  rows_.push_back(std::move(row));
}

std::vector<std::size_t> TextTable::fitted_widths() {
  std::vector<std::size_t> widths = widest_;
  if (!width_) return widths;
  const auto line_width = [&](const auto& width_of) {
    std::size_t total = 0;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (!left_out_[i]) total += width_of(i) + column_gap;
    }
    return total - column_gap;
  };
  const auto least = [&](std::size_t i) {
    return numeric_[i] ? widest_[i] : std::min(widest_[i], columns_[i].least);
  };
  // Once the heading is out, the columns must stay the ones that it names.
  for (std::size_t i = widths.size(); !has_printed_ && i-- > 0;) {
    left_out_[i] = columns_[i].dispensable && line_width(least) > *width_;
  }

  // Takes a column of the screen at a time from the widest cell that can spare one.
  const auto shrink_to = [&](const auto& floor) {
    const auto present = [&](std::size_t i) { return widths[i]; };
    for (std::size_t total = line_width(present); total > *width_; --total) {
      std::optional<std::size_t> widest;
      for (std::size_t i = 0; i < widths.size(); ++i) {
        if (left_out_[i] || widths[i] <= floor(i)) continue;
        if (!widest || widths[i] >= widths[*widest]) widest = i;
      }
      if (!widest) return;
      --widths[*widest];
    }
  };
  shrink_to(least);
  shrink_to([&](std::size_t i) { return numeric_[i] ? widest_[i] : 3; });
  return widths;
}

void TextTable::flush() {
  if (rows_.empty()) return;
  const std::vector<std::size_t> widths = fitted_widths();
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (left_out_[i]) continue;
      const std::string cell = width_ ? cut_to(row[i], widths[i]) : row[i];
      const std::size_t padding = widths[i] - std::min(widths[i], extent_of(cell).columns);
      line.append(numeric_[i] ? padding : 0, ' ').append(cell);
      line.append((numeric_[i] ? 0 : padding) + column_gap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(line);
  }
  rows_.clear();
  held_bytes_ = 0;
  has_printed_ = true;
}

}  // namespace egret::cli
