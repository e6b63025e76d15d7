#include "base/byte_class.h"

namespace egret {

// Windows are probed at such distances that any run which is long enough holds a whole one.
ByteClass::Run ByteClass::next_run(std::string_view text, std::size_t from,
                                   std::size_t shortest) const {
  const std::size_t step = shortest >= 4 * probes - 2 ? 2 : 1;
  const std::size_t window = (probes - 1) * step + 1;
  const std::size_t slack = shortest - window;
  for (std::size_t at = from + slack; at + window <= text.size(); at += slack + 1) {
    const char* first = text.data() + at;
    if (!has_all<probes / 2>(first, 2 * step) || !has_all<probes / 2>(first + step, 2 * step))
      continue;
    Run run{at, end_of_run(text, at)};
    while (run.begin > 0 && has(text[run.begin - 1])) --run.begin;
    if (run.end - run.begin >= shortest) return run;
    at = run.end;
  }
  return {};
}

}  // namespace egret
