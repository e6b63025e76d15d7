#include "audit/index/index.h"

#include "audit/index/schema.h"
#include "audit/index/store.h"
#include "audit/presentation.h"

namespace egret::audit::index {
namespace {

constexpr std::size_t most_open_files = 64;

// This bounds the memory of sorting too.
constexpr const char* set_cache_size = "PRAGMA cache_size = -32768";

Error stale_index(std::string_view why) { return {std::string(why), stale_code}; }

std::int64_t number_in(const Cell& cell) {
  const auto* number = std::get_if<std::int64_t>(&cell);
  return number != nullptr ? *number : 0;
}

}  // namespace

Index::Index(Path folder, Connection database)
    : folder_(std::move(folder)), database_(std::move(database)) {}

Result<std::unique_ptr<Index>> Index::open(const Path& state_folder, const Progress& progress,
                                           Start start) {
  const Path folder = state_folder / log_folder_name;
  std::error_code unknown;
  if (!exists(folder, unknown) && !exists(state_folder / index_folder_name, unknown)) {
    return temporary(state_folder, progress);
  }
  EGRET_ASSIGN(const Store store, Store::lock(state_folder, progress));
  if (start == Start::afresh || !store.is_untouched()) EGRET_TRY(store.remove());
  auto index = open_stored(store, folder, progress);
  if (!index && index.error().code == stale_code) {
    EGRET_TRY(store.remove());
    index = open_stored(store, folder, progress);
  }
  if (!index && index.error().code == ENOSPC) EGRET_TRY(store.remove());  // The log needs the room.
  return index;
}

Result<std::unique_ptr<Index>> Index::open_stored(const Store& store, const Path& folder,
                                                  const Progress& progress) {
  EGRET_ASSIGN(auto connection, store.connect());
  std::unique_ptr<Index> index(new Index(folder, std::move(connection)));
  Connection& database = index->database_;
  EGRET_TRY(database.run(set_cache_size));
  EGRET_ASSIGN(const auto version, database.number({"PRAGMA user_version"}));
  EGRET_ASSIGN(const auto tables, database.number({"SELECT count(*) FROM sqlite_schema"}));
  if (tables == 0) {
    EGRET_TRY(store.begin_update());
    EGRET_TRY(create_tables(database));
  } else if (version != index_version) {
    return stale_index("it is of another version");
  }
  auto files = load_files(database);
  if (!files) return stale_index(files.error().message);
  index->files_ = std::move(*files);

  EGRET_ASSIGN(auto survey, survey_log(folder, index->files_));
  // Starting again is then quicker than deleting, and gives the space back.
  if (survey.outdated_size > survey.kept_size) return stale_index("most of the log has changed");
  EGRET_TRY(store.check_room(survey.new_size));
  EGRET_TRY(store.begin_update());
  EGRET_TRY(apply_survey(database, folder, survey, index->files_, progress));
  EGRET_TRY(store.end_update(database));
  index->live_ = std::move(survey.live);
  EGRET_TRY(index->hold_still());
  return index;
}

Result<std::unique_ptr<Index>> Index::temporary(const Path& home, const Progress& progress) {
  EGRET_ASSIGN(auto connection, Connection::open(""));
  std::unique_ptr<Index> index(new Index(home / log_folder_name, std::move(connection)));
  Connection& database = index->database_;
  EGRET_TRY(database.run(set_cache_size));
  EGRET_TRY(create_tables(database));
  EGRET_ASSIGN(auto survey, survey_log(index->folder_, {}));
  EGRET_TRY(apply_survey(database, index->folder_, survey, index->files_, progress));
  index->live_ = std::move(survey.live);
  EGRET_TRY(index->hold_still());
  return index;
}

// A transaction sees the database as it was at its first read, which must be under the lock.
Status Index::hold_still() {
  EGRET_TRY(database_.run("BEGIN; SELECT 1 FROM file LIMIT 1"));
  EGRET_TRY(database_.define("is_live", 1, [this](std::span<const Cell> cells) -> Result<Cell> {
    return std::int64_t{live_.contains(file_of(number_in(cells[0])))};
  }));
  return database_.define("event_json", 3, [this](std::span<const Cell> cells) -> Result<Cell> {
    const auto* time = std::get_if<std::string>(&cells[1]);
    if (time == nullptr) return Cell();
    EGRET_ASSIGN(const auto event, fetch(number_in(cells[0]), *time, number_in(cells[2])));
    return event ? Cell(event->json()) : Cell();
  });
}

Result<std::optional<Event>> Index::fetch(std::int64_t id, std::string_view time, std::int64_t at) {
  EGRET_ASSIGN(auto record, read_record(id));
  if (!record) return std::nullopt;
  if (record->text("time") != time) return stale_index("the log has changed under its index");
  const auto kind = record->text("event");
  const bool tunnel = kind == events::connect && record->text("decision") == "allow";
  if (kind != events::request && !tunnel) return present(std::move(*record));
  if (at == 0) return present_request(std::move(*record), live_.contains(file_of(id)));

  EGRET_ASSIGN(auto outcome, read_record(at));
  if (!outcome) return present_request(std::move(*record), false);
  if (outcome->number("request") != record->number("seq")) {
    return stale_index("the log has changed under its index");
  }
  return present_request(std::move(*record), std::move(*outcome));
}

Result<std::optional<Event>> Index::read_record(std::int64_t id) {
  auto opened = open_files_.find(file_of(id));
  if (opened == open_files_.end()) {
    const auto known = files_.find(file_of(id));
    if (known == files_.end()) return stale_index("the index names a file that it does not know");
    auto file = LogFile::open(folder_ / known->second.name);
    if (!file && file.error().code == ENOENT) return std::nullopt;
    if (!file) return file.error();
    if (open_files_.size() >= most_open_files) open_files_.clear();
    opened = open_files_.emplace(file_of(id), std::move(*file)).first;
  }
  auto lines = opened->second.lines(static_cast<std::uint64_t>(offset_of(id)));
  EGRET_ASSIGN(const auto line, lines.next());
  auto record = line ? Event::parse(line->text) : std::nullopt;
  if (!record) return stale_index("the log has changed under its index");
  return record;
}

std::size_t Index::unreadable_lines(const Filter& filter) const {
  // A file holds nothing later than its last change, give or take a file server's clock.
  const auto changed_in_time = [&](const IndexedFile& file) {
    using namespace std::chrono;
    return !filter.since ||
           sys_seconds(seconds(file.modified)) >= floor<seconds>(*filter.since) - days(1);
  };
  std::size_t count = 0;
  for (const auto& [id, file] : files_) {
    if (changed_in_time(file) && (file.run.empty() || filter.wants_run(file.run))) {
      count += static_cast<std::size_t>(file.unreadable);
      const bool torn = file.size > file.indexed && !live_.contains(id);
      if (torn) ++count;
    }
  }
  return count;
}

}  // namespace egret::audit::index
