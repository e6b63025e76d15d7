#include "fleet/shipment.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "audit/format.h"
#include "audit/log_file.h"
#include "base/text.h"

namespace egret::fleet {
namespace {

constexpr std::string_view outbox_heading = "egret-outbox 1\n";
constexpr std::size_t largest_mark = std::size_t{64} << 20;
constexpr std::size_t batch_bytes = std::size_t{512} << 10;
// Enough to learn from the database how much it has.
constexpr std::size_t first_batch_bytes = 4096;

// Whole lines from `offset` on, without the last newline.
Result<std::optional<std::string>> read_batch(const audit::LogFile& file, std::uint64_t offset,
                                              std::size_t size) {
  for (; offset < file.size(); size = audit::max_line_size + 1) {
    EGRET_ASSIGN(std::string lines, file.read(offset, std::min(size, file.size() - offset)));
    if (const auto end = lines.rfind('\n'); end != std::string::npos) {
      lines.resize(end);
      return std::optional(std::move(lines));
    }
    if (lines.size() < size) break;
    if (size > audit::max_line_size) return error("{} is damaged", file.name());
  }
  return std::nullopt;
}

// No record holds such bytes, but a power loss can leave them. `audit verify` tells of the line.
void replace_what_is_not_text(std::string& lines) {
  for (std::size_t at = 0; at < lines.size();) {
    const std::size_t size =
        lines[at] == '\0' ? 0 : utf8_length(std::string_view(lines).substr(at));
    if (size == 0) lines[at] = '?';
    at += std::max<std::size_t>(size, 1);
  }
}

}  // namespace

Shipment::Shipment(Path log_folder, Path mark, Fd lock, std::string run)
    : log_folder_(std::move(log_folder)),
      mark_(std::move(mark)),
      lock_(std::move(lock)),
      run_(std::move(run)) {}

// The mark is locked before it has its name.
Result<Shipment> Shipment::begin(const Path& state_folder, const Path& fleet_folder,
                                 std::string run) {
  const Path outbox = fleet_folder / "outbox";
  const Path draft = fleet_folder / (run + ".new");
  Path mark = outbox / run;
  EGRET_TRY(make_private_folder(outbox));
  EGRET_ASSIGN(Fd lock, lock_file(draft));
  EGRET_TRY(write_all(lock.get(), outbox_heading, printable(draft.native())));
  if (::rename(draft.c_str(), mark.c_str()) != 0)
    return system_error("cannot make {}", printable(mark.native()));
  EGRET_TRY(sync_folder(outbox));
  return Shipment(state_folder / audit::log_folder_name, std::move(mark), std::move(lock),
                  std::move(run));
}

std::optional<Shipment> Shipment::adopt(const Path& state_folder, const Path& fleet_folder,
                                        const std::set<std::string>& passed_over) {
  for (const std::string& run : names_in(fleet_folder / "outbox")) {
    Path mark = fleet_folder / "outbox" / run;
    auto lock = open_file(mark, O_WRONLY | O_APPEND);
    if (passed_over.contains(run) || !lock || ::flock(lock->get(), LOCK_EX | LOCK_NB) != 0)
      continue;
    return Shipment(state_folder / audit::log_folder_name, std::move(mark), std::move(*lock), run);
  }
  return std::nullopt;
}

bool Shipment::is_pending(const Path& state_folder, const std::string& run,
                          const std::string& file) {
  return std::ranges::any_of(names_in(state_folder / "fleet"), [&](const std::string& fleet) {
    const auto mark = read_file(state_folder / "fleet" / fleet / "outbox" / run, largest_mark);
    if (!mark) return mark.error().code != ENOENT && mark.error().code != ENOTDIR;
    return mark->find("\n" + file + "\n") == std::string::npos;
  });
}

// If this fails, the file is only kept for longer.
void Shipment::note_arrival() {
  if (part_->number > last_noted_ && write_all(lock_.get(), part_->file() + "\n", "the outbox"))
    last_noted_ = part_->number;
}

Result<bool> Shipment::has_chain() {
  if (part_) return true;
  EGRET_ASSIGN(const auto names, audit::list_chains(log_folder_));
  for (const std::string& name : names) {
    const auto part = audit::PartName::of(name);
    if (part.stem.ends_with("-" + run_) && (!part_ || part < *part_)) part_ = part;
  }
  return part_.has_value();
}

void Shipment::rewind() {
  part_.reset();
  offset_ = 0;
  knows_offset_ = false;
}

// A file is whole once the next exists, so that is looked for before this one's size.
Result<bool> Shipment::send(Database& database, const Identity& identity) {
  EGRET_ASSIGN(const bool has_begun, has_chain());
  if (!has_begun) return false;
  const bool has_next = ::access((log_folder_ / part_->next().file()).c_str(), F_OK) == 0;
  EGRET_ASSIGN(const auto file, audit::LogFile::open(log_folder_ / part_->file()));
  EGRET_ASSIGN(auto lines,
               read_batch(file, offset_, knows_offset_ ? batch_bytes : first_batch_bytes));
  if (!lines && has_next) {
    note_arrival();
    part_ = part_->next();
    offset_ = 0;
    knows_offset_ = false;
  }
  if (!lines) return has_next;

  const auto append = [&] {
    const std::string_view all = *lines;
    const auto first = audit::Frame::of(all.substr(0, all.find('\n'))).value_or(audit::Frame());
    const auto last = audit::Frame::of(all.substr(all.rfind('\n') + 1)).value_or(audit::Frame());
    return database.ask("SELECT egret.append($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                        {identity.run, identity.pass, part_->number, part_->file(), offset_, all,
                         first.sequence, first.time, last.time});
  };
  auto size = append();
  if (!size && size.error().code == Database::bad_data) {
    replace_what_is_not_text(*lines);
    size = append();
  }
  if (!size) return size.error();
  offset_ = size->number(0, 0);
  knows_offset_ = true;
  return has_next || offset_ < file.size();
}

void Shipment::finish() const { ::unlink(mark_.c_str()); }

// A run that never got as far as its chain was never enlisted either.
Result<bool> finish_for_another(Shipment& shipment, Database& database, const Path& state_folder,
                                const Key* key) {
  constexpr std::chrono::seconds any_silence{30};
  EGRET_ASSIGN(const bool has_chain, shipment.has_chain());
  if (has_chain) {
    EGRET_ASSIGN(const Identity identity, Identity::of(state_folder, shipment.run(), key));
    EGRET_ASSIGN(const bool is_open, identity.enlist(database, any_silence));
    EGRET_ASSIGN(const bool has_more, is_open ? shipment.send(database, identity) : false);
    if (has_more) return true;
    if (is_open) EGRET_TRY(identity.leave(database, std::nullopt));
  }
  shipment.finish();
  return false;
}

}  // namespace egret::fleet
