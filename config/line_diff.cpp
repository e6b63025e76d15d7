#include "config/line_diff.h"

#include <algorithm>

namespace egret::config {
namespace {

using Lines = std::span<const std::string_view>;

using Change = DiffLine::Change;

// Memory grows with the square of this.
constexpr int max_edits = 3000;

// Myers's search for the fewest edits. A diagonal is the lines taken from `before` less those taken
// from `after`, and each round holds how far into `before` one more edit can get on each.
class EditSearch {
 public:
  EditSearch(Lines before, Lines after) : before_(before), after_(after) {}

  // What becomes of each line, in order.
  std::vector<Change> run() {
    for (int edits = 0; edits <= max_edits; ++edits) {
      rounds_.emplace_back();
      for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
        std::ptrdiff_t at = start_of(edits, diagonal);
        while (at < std::ssize(before_) && at - diagonal < std::ssize(after_) &&
               before_.begin()[at] == after_.begin()[at - diagonal])
          ++at;
        rounds_.back().push_back(at);
        if (at >= std::ssize(before_) && at - diagonal >= std::ssize(after_))
          return trace_back(edits, diagonal);
      }
    }
    std::vector changes(before_.size(), Change::removed);
    changes.insert(changes.end(), after_.size(), Change::added);
    return changes;
  }

 private:
  std::ptrdiff_t reach(int edits, int diagonal) const {
    return rounds_.begin()[edits].begin()[(diagonal + edits) / 2];
  }

  bool ends_by_adding(int edits, int diagonal) const {
    return diagonal == -edits ||
           (diagonal != edits && reach(edits - 1, diagonal - 1) < reach(edits - 1, diagonal + 1));
  }

  std::ptrdiff_t start_of(int edits, int diagonal) const {
    if (edits == 0) return 0;
    return ends_by_adding(edits, diagonal) ? reach(edits - 1, diagonal + 1)
                                           : reach(edits - 1, diagonal - 1) + 1;
  }

  std::vector<Change> trace_back(int edits, int diagonal) const {
    std::vector<Change> changes;
    for (;; --edits) {
      const auto unchanged = reach(edits, diagonal) - start_of(edits, diagonal);
      changes.insert(changes.end(), static_cast<std::size_t>(unchanged), Change::none);
      if (edits == 0) return {changes.rbegin(), changes.rend()};
      const bool adds = ends_by_adding(edits, diagonal);
      changes.push_back(adds ? Change::added : Change::removed);
      diagonal += adds ? 1 : -1;
    }
  }

  Lines before_;
  Lines after_;
  std::vector<std::vector<std::ptrdiff_t>> rounds_;
};

}  // namespace

std::vector<DiffLine> diff_lines(Lines before, Lines after) {
  const std::size_t shorter = std::min(before.size(), after.size());
  std::size_t head = 0;
  while (head < shorter && before[head] == after[head]) ++head;
  std::size_t tail = 0;
  while (head + tail < shorter && before.last(tail + 1)[0] == after.last(tail + 1)[0]) ++tail;
  const auto middle_of = [&](Lines text) { return text.first(text.size() - tail).subspan(head); };
  std::vector<Change> changes = EditSearch(middle_of(before), middle_of(after)).run();
  changes.insert(changes.begin(), head, Change::none);
  changes.insert(changes.end(), tail, Change::none);

  std::vector<DiffLine> lines;
  std::size_t old_number = 0;
  std::size_t new_number = 0;
  for (const Change change : changes) {
    if (change != Change::added) ++old_number;
    if (change != Change::removed) ++new_number;
    lines.push_back(change == Change::removed
                        ? DiffLine{change, old_number, before[old_number - 1]}
                        : DiffLine{change, new_number, after[new_number - 1]});
  }
  return lines;
}

}  // namespace egret::config
