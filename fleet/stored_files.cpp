#include "fleet/stored_files.h"

#include <algorithm>
#include <cstdint>

#include "audit/chain_parts.h"
#include "audit/timestamp.h"
#include "base/text.h"

namespace egret::fleet {
namespace {

// A line can have 4 MiB, but almost none has over 1 KiB.
constexpr std::uint64_t lines_per_fetch = 10'000;

// A request's outcome may be in the next file.
constexpr std::chrono::hours time_for_outcomes{1};

// Of a gateway's own name for it, only the time is taken, and only if that is one.
std::string safe_name(std::string_view given, std::string_view run, std::uint64_t part) {
  const auto is_plain = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  const std::string stem = audit::PartName::of(given).stem;
  const auto names = split(stem, '/');
  const bool fits = names.size() == 2 && !names[0].empty() && stem.size() < 200 &&
                    stem.ends_with(fmt::format("-{}", run)) &&
                    std::ranges::all_of(names[0], is_plain) &&
                    std::ranges::all_of(names[1], is_plain);
  std::string own(run);
  std::erase_if(own, std::not_fn(is_plain));
  return audit::PartName{fits ? stem : "misnamed/" + own, part}.file();
}

}  // namespace

Result<std::vector<StoredFile>> list_stored_files(Headquarters& fleet,
                                                  const audit::Filter& filter) {
  const auto time = [](const std::optional<audit::Time>& at, std::chrono::hours later) {
    return at ? std::optional(audit::timestamp(*at + later)) : std::nullopt;
  };
  EGRET_ASSIGN(const Rows rows,
               fleet.ask(R"(SELECT id, run, part, name, size, first_seq, records, pruned,
                                   NOT EXISTS (SELECT FROM egret.files later
                                               WHERE later.run = files.run AND later.part > files.part),
                                   ended IS NOT NULL, silent, signing_key, endorsement
                            FROM egret.files JOIN egret.runs USING (run)
                            WHERE ($1::text IS NULL OR last_time >= $1)
                              AND ($2::text IS NULL OR first_time <= $2)
                            ORDER BY started, run, part)",
                         {time(filter.since, {}), time(filter.until, time_for_outcomes)}));
  std::vector<StoredFile> files;
  for (int row = 0; row < rows.size(); ++row) {
    const std::string run(rows.text(row, 1));
    if (!filter.wants_run(run)) continue;
    const std::uint64_t part = rows.number(row, 2);
    files.push_back({rows.number(row, 0), run, part, safe_name(rows.text(row, 3), run, part),
                     rows.number(row, 4), rows.number(row, 5), rows.number(row, 6),
                     rows.flag(row, 7), rows.flag(row, 8), rows.flag(row, 9), rows.flag(row, 10),
                     std::string(rows.text(row, 11)), std::string(rows.text(row, 12))});
  }
  return files;
}

// A row before or past those that the file is said to have is taken too, since a query would show
// it.
Status fetch_lines(Headquarters& fleet, const StoredFile& file, audit::Sequence from,
                   const Fd& to) {
  for (;;) {
    const Argument first = from == 0 ? Argument(INT64_MIN) : Argument(from);
    EGRET_ASSIGN(const Rows rows, fleet.ask("SELECT seq, line FROM egret.records WHERE file = $1 "
                                            "AND seq >= $2 ORDER BY seq LIMIT $3",
                                            {file.id, first, lines_per_fetch}));
    // A full page may end among rows that claim one place, so the last place is left to the next.
    const bool is_full = std::cmp_equal(rows.size(), lines_per_fetch);
    const audit::Sequence next =
        is_full ? std::max(rows.number(rows.size() - 1, 0), from + 1) : UINT64_MAX;
    std::string lines;
    for (int row = 0; row < rows.size() && rows.number(row, 0) < next; ++row)
      lines.append(rows.text(row, 1)) += '\n';
    EGRET_TRY(write_all(to.get(), lines, "the copy of the fleet's log"));
    if (!is_full) return {};
    from = next;
  }
}

// No honest pruning names a day that is yet to come, however the two clocks differ.
Result<std::string> pruning_horizon(Headquarters& fleet) {
  EGRET_ASSIGN(
      const Rows rows,
      fleet.ask("SELECT to_char(pruned_before AT TIME ZONE 'UTC', 'YYYY-MM-DD') FROM egret.about"));
  const std::string latest = audit::timestamp(audit::current_time() + std::chrono::hours(1));
  return std::string(rows.text(0, 0) < latest ? rows.text(0, 0) : "");
}

}  // namespace egret::fleet
