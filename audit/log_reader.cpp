#include "audit/log_reader.h"

#include <algorithm>
#include <utility>

namespace egret::audit {
namespace {

// A file holds nothing later than its last record, give or take a clock that was set back. Its own
// times are no guide: no signature covers them.
bool ends_before(const Path& path, Time time) {
  constexpr std::chrono::days clock_step(1);
  const auto file = LogFile::open(path);
  const auto last = file ? file->last_line() : file.error();
  const auto frame = last ? Frame::of(*last) : std::nullopt;
  return frame && time > Time() + clock_step && frame->time < timestamp(time - clock_step);
}

}  // namespace

LogReader::LogReader(Path folder, const Filter& filter, Reading reading)
    : folder_(std::move(folder)), filter_(filter), reading_(reading) {}

Result<LogReader> LogReader::open(const Path& state_folder, const Filter& filter, Reading reading) {
  LogReader reader(state_folder / log_folder_name, filter, reading);
  EGRET_TRY(reader.discover());
  return reader;
}

Result<std::optional<Event>> LogReader::next() {
  while (!unopened_.empty() &&
         (ready_.empty() || unopened_.begin()->first <= ready_.begin()->first)) {
    EGRET_TRY(start(unopened_.extract(unopened_.begin()).mapped()));
  }
  if (ready_.empty()) return std::nullopt;
  Cursor earliest = std::move(ready_.extract(ready_.begin()).mapped());
  EGRET_TRY(advance(std::move(earliest.chain)));
  return std::move(earliest.event);
}

Status LogReader::refresh() {
  for (auto& chain : std::exchange(idle_, {})) {
    EGRET_TRY(chain->refresh());
    EGRET_TRY(advance(std::move(chain)));
  }
  return discover();
}

// A new chain has its header before the ledger grows, so the folders need listing only then.
Status LogReader::discover() {
  std::error_code missing;
  const auto size = std::filesystem::file_size(folder_ / ledger_name, missing);
  if (std::exchange(ledger_size_, size) == size && size != 0 && !missing) return {};
  EGRET_ASSIGN(const auto names, list_chains(folder_));
  std::set<PartName> parts;
  for (const auto& name : names) parts.insert(PartName::of(name));
  std::map<std::string, std::vector<Path>> chains;
  for (const PartName& part : parts) {
    if (!known_.contains(part.stem)) chains[part.stem].push_back(folder_ / part.file());
  }
  for (auto& [stem, files] : chains) EGRET_TRY(consider(stem, std::move(files)));
  return {};
}

Status LogReader::consider(const std::string& stem, std::vector<Path> parts) {
  const auto is_too_old = [&](const Path& part) {
    return filter_.since && ends_before(part, *filter_.since);
  };
  parts.erase(parts.begin(), std::find_if_not(parts.begin(), parts.end() - 1, is_too_old));
  const auto file = LogFile::open(parts.front());
  if (!file && file.error().code != ENOENT) return file.error();
  if (!file) return parts.size() == 1 ? Status() : consider(stem, {parts.begin() + 1, parts.end()});
  EGRET_ASSIGN(const std::string header, file->first_line());
  if (file->size() == 0 || (header.empty() && file->live())) return {};
  known_.insert(stem);

  EGRET_TRY(refuse_newer_format(header, file->name()));
  const auto fields = Event::parse(header);
  if (fields && fields->find("run") != nullptr && !filter_.wants_run(fields->text("run")))
    return {};
  if (!file->live() && is_too_old(parts.back())) return {};
  unopened_.emplace(fields ? fields->text("time") : "", std::move(parts));
  return {};
}

Status LogReader::start(const std::vector<Path>& parts) {
  auto chain = ChainParts::open(parts);
  if (!chain) return chain.error().code == ENOENT ? Status() : chain.error();
  return advance(std::make_unique<ChainReader>(std::move(*chain), filter_, reading_));
}

Status LogReader::advance(std::unique_ptr<ChainReader> chain) {
  EGRET_ASSIGN(auto event, chain->next());
  unreadable_ += chain->take_unreadable();
  if (event) {
    std::string time(event->text("time"));
    ready_.emplace(std::move(time), Cursor{std::move(chain), std::move(*event)});
  } else if (chain->expects_more()) {
    idle_.push_back(std::move(chain));
  }
  return {};
}

}  // namespace egret::audit
