#include "audit/exporting.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "audit/bundle.h"
#include "audit/event.h"
#include "audit/ledger.h"
#include "audit/own_log.h"
#include "base/crypto.h"
#include "base/text.h"

namespace egret::audit {
namespace {

Status note_policies_of(const LogFile& file, std::set<std::string>& digests) {
  auto lines = file.lines();
  for (;;) {
    EGRET_ASSIGN(const auto line, lines.next());
    if (!line) return {};
    const std::string_view event = Frame::of(line->text).value_or(Frame()).event;
    if (event != events::chain_header && event != "run_start" && event != "policy") continue;
    const Event record = Event::parse(line->text).value_or(Event());
    const auto note = [&](std::string_view digest) {
      if (digest.size() == hash_size && is_lower_hex(digest)) digests.emplace(digest);
    };
    note(record.text("policy_digest"));
    for (const char* list : {"policies", "policy_files", "base_digests"}) {
      for (const std::string& digest : record.texts(list)) note(digest);
    }
  }
}

class BundleWriter {
 public:
  BundleWriter(const OwnLog& log, const Selection& selection, Path folder)
      : log_(log), selection_(selection), folder_(std::move(folder)) {}

  Result<Exported> write() {
    for (const std::string& name : log_.ledger.names()) EGRET_TRY(consider(name));
    for (const std::string& run : selection_.runs) {
      if (runs_.contains(run)) continue;
      return error("the log has no records of run \"{}\"{}", printable(run),
                   selection_.since || selection_.until ? " at that time" : "");
    }
    if (exported_.files == 0) return error("the log has no records at that time");
    EGRET_TRY(add_ledger());
    for (const std::string& digest : policies_) EGRET_TRY(add_policy(digest));
    exported_.key = log_.key.public_key();
    EGRET_TRY(add_text(std::string(public_key_name), exported_.key + '\n'));
    EGRET_TRY(replace_file(folder_ / digests_name, digests_));
    EGRET_TRY(replace_file(folder_ / manifest_name, manifest()));
    return exported_;
  }

 private:
  // An end that is not known is empty.
  bool wants(std::string_view run, std::string_view first, std::string_view last) const {
    const auto& runs = selection_.runs;
    return (runs.empty() || std::find(runs.begin(), runs.end(), run) != runs.end()) &&
           (!selection_.until || first <= timestamp(*selection_.until)) &&
           (!selection_.since || last.empty() || last >= timestamp(*selection_.since));
  }

  Status consider(const std::string& name) {
    const Listing* listing = log_.ledger.listing_of(name);
    if (!log_.ledger.has_file(name)) {
      if (!wants(listing->run, listing->started_at, listing->ended_at)) return {};
      if (!listing->pruned) {
        return error("{} is missing from the log; run `egret audit verify`", printable(name));
      }
      ++exported_.pruned;
      return {};
    }
    EGRET_ASSIGN(const auto file, LogFile::open(log_.folder / name));
    EGRET_ASSIGN(const std::string first, file.first_line());
    EGRET_ASSIGN(const std::string last, file.last_line());
    const Event header = Event::parse(first).value_or(Event());
    const std::string run = listing != nullptr ? listing->run : std::string(header.text("run"));
    if (!wants(run, header.text("time"), Frame::of(last).value_or(Frame()).time)) return {};
    runs_.insert(run);
    ++exported_.files;
    if (file.live()) live_.push_back(name);
    EGRET_TRY(note_policies_of(file, policies_));
    return add_copy(name, file);
  }

  // The head file may have moved on since the ledger was read.
  Status add_ledger() {
    const auto& file = log_.ledger.file;
    if (!file) return log_.require_whole_ledger();
    EGRET_TRY(add_copy(std::string(ledger_name), *file));
    const auto& marked = log_.ledger.marked;
    if (!marked) return {};
    return add_text(fmt::format("{}/{}", log_folder_name, ledger_head_name),
                    ledger_head_text(*marked));
  }

  Status add_policy(const std::string& digest) {
    const std::string name = policy_text_name(digest);
    const auto text = read_file(log_.folder / name, max_line_size);
    if (!text || sha256(*text).hex() != digest) {
      exported_.lost_policies.push_back(digest);
      return {};
    }
    ++exported_.policies;
    return add_text(fmt::format("{}/{}", log_folder_name, name), *text);
  }

  Status add_copy(const std::string& name, const LogFile& file) {
    if (name != printable(name)) return error("{} is not a name that egret gave", file.name());
    const Path path = folder_ / log_folder_name / name;
    EGRET_TRY(make_private_folder(path.parent_path()));
    EGRET_ASSIGN(const Fd copy, open_file(path, O_WRONLY | O_CREAT | O_EXCL));
    EGRET_ASSIGN(const std::string digest, digest_of(file, file.size(), copy.get()));
    if (::fdatasync(copy.get()) != 0) return system_error("cannot sync {}", printable(name));
    digests_ += fmt::format("{}  {}/{}\n", digest, log_folder_name, name);
    return sync_folder(path.parent_path());
  }

  Status add_text(const std::string& name, std::string_view text) {
    EGRET_TRY(make_private_folder((folder_ / name).parent_path()));
    digests_ += fmt::format("{}  {}\n", sha256(text).hex(), name);
    return replace_file(folder_ / name, text);
  }

  std::string manifest() const {
    LineMaker maker;
    auto json = maker.begin(events::bundle);
    json.number("version", format_version).text("key", exported_.key);
    json.texts("runs", selection_.runs);
    json.text("since", selection_.since ? timestamp(*selection_.since) : "");
    json.text("until", selection_.until ? timestamp(*selection_.until) : "");
    json.texts("live", live_).texts("lost_policies", exported_.lost_policies);
    json.text("digests", sha256(digests_).hex());
    std::string line;
    maker.finish_signed(log_.key, line);
    return line;
  }

  const OwnLog& log_;
  const Selection& selection_;
  Path folder_;
  Exported exported_;
  std::string digests_;
  std::set<std::string> runs_;
  std::set<std::string> policies_;
  std::vector<std::string> live_;
};

}  // namespace

Result<Exported> export_bundle(const Path& state_folder, const Selection& selection,
                               const Path& bundle) {
  std::error_code failure;
  Path target = std::filesystem::weakly_canonical(std::filesystem::absolute(bundle), failure);
  const std::string name = printable(bundle.native());
  if (failure) return errno_error(failure.value(), "cannot make " + name);
  if (!target.has_filename()) target = target.parent_path();
  if (std::filesystem::exists(target, failure)) return error("{} exists; name a new folder", name);
  EGRET_ASSIGN(const OwnLog log, OwnLog::open(state_folder, Hold::reading));
  if (is_within(target, std::filesystem::weakly_canonical(log.folder, failure))) {
    return error("{} is inside the log; name a folder elsewhere", name);
  }

  const Path draft = Path(target).concat(".draft-" + random_hex(8));
  EGRET_TRY(make_private_folder(draft));
  auto exported = BundleWriter(log, selection, draft).write();
  if (exported && ::rename(draft.c_str(), target.c_str()) != 0) {
    exported = system_error("cannot make {}", name);
  }
  std::filesystem::remove_all(draft, failure);
  if (exported) EGRET_TRY(sync_folder(target.parent_path()));
  return exported;
}

}  // namespace egret::audit
