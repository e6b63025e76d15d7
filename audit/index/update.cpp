#include "audit/index/update.h"

#include "audit/index/record_loader.h"
#include "audit/index/schema.h"
#include "audit/log_file.h"

namespace egret::audit::index {
namespace {

// In bytes of the log.
constexpr std::int64_t bytes_per_commit = std::int64_t{32} << 20;
constexpr std::int64_t bytes_per_report = std::int64_t{256} << 10;

class Updater {
 public:
  Updater(Connection& database, RecordLoader records, std::int64_t total, const Progress& progress)
      : database_(database), records_(std::move(records)), total_(total), progress_(progress) {}

  Status update_chain(const Path& folder, const Survey::Chain& chain, IndexedFiles& files) {
    records_.begin(chain.name);
    std::string latest;
    for (IndexedFile part : chain.parts) {
      if (part.indexed == 0) part.latest = latest;
      if (part.size > part.indexed) EGRET_TRY(read_part(folder / part.name, part));
      latest = part.latest;
      IndexedFile& stored = files[part.id];
      if (stored == part) continue;
      EGRET_TRY(save_file(database_, part));
      stored = std::move(part);
    }
    return records_.flush();
  }

 private:
  Status read_part(const Path& path, IndexedFile& part) {
    const auto file = LogFile::open(path);
    if (!file) {
      part.settled = false;  // Pruned just now.
      return file.error().code == ENOENT ? Status() : file.error();
    }
    if (std::cmp_greater(file->size(), last_offset)) return error("{} is too large", file->name());
    auto lines = file->lines(static_cast<std::uint64_t>(part.indexed));
    for (;;) {
      EGRET_ASSIGN(const auto line, lines.next());
      if (!line) break;
      if (line->offset == 0) EGRET_TRY(read_header(line->text, *file, part));
      const std::int64_t offset = part.indexed;
      EGRET_ASSIGN(const bool readable,
                   records_.add(record_id(part.id, offset), line->text, part.latest));
      if (!readable) ++part.unreadable;
      part.indexed = static_cast<std::int64_t>(lines.offset());
      part.checksum = checksum_with(part.checksum, line->text);
      part.last_line = offset;
      part.last_checksum = checksum_with(0, line->text);
      EGRET_TRY(advance(part.indexed - offset, part));
    }
    return {};
  }

  static Status read_header(std::string_view line, const LogFile& file, IndexedFile& part) {
    if (const auto header = Event::parse(line)) part.run = header->text("run");
    return refuse_newer_format(line, file.name());
  }

  Status advance(std::int64_t bytes, const IndexedFile& part) {
    const std::int64_t before = std::exchange(done_, done_ + bytes);
    if (before / bytes_per_report != done_ / bytes_per_report) {
      progress_(Step::reading, std::min(done_, total_), total_);
    }
    if (before / bytes_per_commit == done_ / bytes_per_commit) return {};
    IndexedFile so_far = part;
    so_far.settled = false;
    EGRET_TRY(save_file(database_, so_far));
    EGRET_TRY(records_.flush());
    return database_.run("COMMIT; BEGIN");
  }

  Connection& database_;
  RecordLoader records_;
  std::int64_t done_ = 0;
  std::int64_t total_;
  const Progress& progress_;
};

}  // namespace

Status apply_survey(Connection& database, const Path& folder, const Survey& survey,
                    IndexedFiles& files, const Progress& progress) {
  EGRET_TRY(database.run("BEGIN"));
  if (survey.new_size > std::max(survey.kept_size, bytes_per_commit)) {
    EGRET_TRY(drop_lookups(database));
  }
  for (const std::int64_t file : survey.outdated) {
    EGRET_TRY(forget_file(database, file));
    files.erase(file);
  }
  EGRET_ASSIGN(auto records, RecordLoader::open(database));
  Updater updater(database, std::move(records), survey.new_size, progress);
  for (const auto& chain : survey.changed) EGRET_TRY(updater.update_chain(folder, chain, files));
  EGRET_TRY(database.run("COMMIT"));
  return create_missing_lookups(database, [&](std::size_t done, std::size_t total) {
    progress(Step::sorting, static_cast<std::int64_t>(done), static_cast<std::int64_t>(total));
  });
}

}  // namespace egret::audit::index
