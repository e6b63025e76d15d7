#include "audit/ledger.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "base/text.h"

namespace egret::audit {
namespace {

// The head file never changes size, so it can be overwritten in place, within one sector.
constexpr std::size_t head_digits = 20;
constexpr std::size_t head_file_size = head_digits + 1 + hash_size + 1;

// Many times the longest line that a ledger has.
constexpr std::uint64_t ledger_end_size = 8192;

// The link of the last of `lines`, which end in a newline.
std::optional<Link> last_link(std::string_view lines) {
  if (lines.empty()) return std::nullopt;
  lines.remove_suffix(1);
  const auto frame = Frame::of(lines.substr(lines.rfind('\n') + 1));
  return frame ? std::optional(frame->link()) : std::nullopt;
}

}  // namespace

std::optional<Link> read_ledger_head(const Path& folder) {
  const auto text = read_file(folder / ledger_head_name, head_file_size);
  if (!text || text->size() != head_file_size) return std::nullopt;
  const auto sequence = parse_number<Sequence>(text->substr(0, head_digits));
  if (!sequence || *sequence == 0) return std::nullopt;
  return Link{*sequence, text->substr(head_digits + 1, hash_size)};
}

std::string ledger_head_text(const Link& head) {
  return fmt::format("{:0{}} {}\n", head.sequence, head_digits, head.hash);
}

Ledger::Ledger(Disk& disk, Path folder, Fd file)
    : disk_(disk),
      folder_(std::move(folder)),
      name_(printable((folder_ / ledger_name).native())),
      file_(std::move(file)) {}

Result<Ledger> Ledger::lock(Disk& disk, const Path& folder) {
  EGRET_TRY(make_private_folder(folder));
  EGRET_ASSIGN(Fd file, open_file(folder / ledger_name, O_RDWR | O_CREAT));
  Ledger ledger(disk, folder, std::move(file));
  EGRET_TRY(wait_for_lock(ledger.file_.get(), LOCK_EX, ledger.name_));
  EGRET_TRY(ledger.find_end());
  const Link found = ledger.lines_.head();
  EGRET_ASSIGN(ledger.key_, SigningKey::load_or_make(folder.parent_path(), found.hash));
  if (found.sequence == 0) {
    EGRET_TRY(ledger.write_header());
  } else if (found.hash == ledger.key().made_after()) {
    // Only here, or a ledger that was stripped of its signatures would be taken for an old one.
    ledger.begin(events::signing_began);
    EGRET_TRY(ledger.write_record());
    if (found.sequence == 1 || ledger.has_head_file_) EGRET_TRY(ledger.write_head());
  }
  if (!ledger.has_head_file_) EGRET_TRY(ledger.make_head_file());
  return ledger;
}

Status Ledger::enter(std::string_view event, std::string_view run, std::string_view file,
                     const Link& link) {
  auto json = begin(event);
  json.text("run", run).text("file", file).number("records", link.sequence).text("head", link.hash);
  return finish_entry();
}

Status Ledger::enter_part(std::string_view run, std::string_view file, const Link& link,
                          std::string_view after, std::string_view previous_hash) {
  auto json = begin(events::chain_continued);
  json.text("run", run).text("file", file).number("records", link.sequence).text("head", link.hash);
  json.text("after", after).text("previous", previous_hash);
  return finish_entry();
}

JsonWriter Ledger::begin(std::string_view event) {
  auto json = lines_.begin(event);
  json.text("key", key().public_key());
  return json;
}

// Once the entry is there it stands, and the head file may lag.
Status Ledger::finish_entry() {
  EGRET_TRY(write_record());
  static_cast<void>(write_head());
  return {};
}

Status Ledger::find_end() {
  EGRET_ASSIGN(size_, size_of(file_.get(), name_));
  EGRET_ASSIGN(const auto start, read_at(file_.get(), 0, ledger_end_size, name_));
  EGRET_TRY(refuse_newer_format(start.substr(0, start.find('\n')), name_));

  const std::uint64_t end_offset = size_ - std::min(size_, ledger_end_size);
  EGRET_ASSIGN(const auto end, read_at(file_.get(), end_offset, ledger_end_size, name_));
  const std::size_t whole = end.rfind('\n') + 1;
  const bool torn = whole < end.size();
  const auto last = last_link(std::string_view(end).substr(0, whole));
  const auto head = read_ledger_head(folder_);
  has_head_file_ = head.has_value();

  // A crash can leave the head file behind the ledger, never ahead. Going on from the head file
  // keeps any other damage in plain sight, where going on from the last line would heal it.
  if (head && (!last || (head->sequence >= last->sequence && head != last))) {
    lines_ = LineMaker(*head);
    if (torn) EGRET_TRY(write_at(disk_, file_.get(), "\n", size_++, name_));
    return {};
  }
  if (!last && end_offset + whole != 0) {
    return error("{} is damaged; move the folder {} aside to start a new log", name_,
                 printable(folder_.native()));
  }
  lines_ = LineMaker(last.value_or(Link{}));
  size_ = end_offset + whole;
  if (torn && disk_.truncate(file_.get(), size_) != 0) {
    return system_error("cannot write {}", name_);
  }
  return {};
}

Status Ledger::write_header() {
  begin(events::ledger_header).number("version", format_version);
  EGRET_TRY(write_record());
  return sync_folder(folder_.parent_path());
}

// The head file exists before the ledger's second record does, so its loss after that is no crash.
// A new one made in silence would hide the loss, and with it any lines cut from the ledger.
Status Ledger::make_head_file() {
  if (lines_.head().sequence > 1) {
    begin(events::head_lost);
    EGRET_TRY(write_record());
  }
  return write_head();
}

Status Ledger::write_record() {
  std::string line;
  lines_.finish_signed(key(), line);
  Status written = write_at(disk_, file_.get(), line, size_, name_);
  if (written && disk_.sync(file_.get()) != 0) written = system_error("cannot sync {}", name_);
  if (written) {
    size_ += line.size();
  } else {
    disk_.truncate(file_.get(), size_);  // If this fails too, the next run removes a torn line.
  }
  return written;
}

Status Ledger::write_head() {
  const Path path = folder_ / ledger_head_name;
  const std::string text = ledger_head_text(lines_.head());
  if (!std::exchange(has_head_file_, true)) return replace_file(path, text);
  // No sync: a head file that lags is harmless.
  EGRET_ASSIGN(const Fd file, open_file(path, O_WRONLY));
  return write_at(disk_, file.get(), text, 0, printable(path.native()));
}

}  // namespace egret::audit
