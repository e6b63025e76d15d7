#include "fleet/verifier.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "audit/chain_check.h"
#include "base/crypto.h"

namespace egret::fleet {
namespace {

using audit::Damage;
using audit::FileReport;

class FleetVerifier {
 public:
  FleetVerifier(Headquarters& fleet, const Path& copy_home, std::span<const Key> keys,
                const audit::VerifyOptions& options)
      : fleet_(fleet), home_(copy_home), keys_(keys), options_(options) {}

  // Call it for the files of a chain in their order.
  Result<FileReport> check(const StoredFile& file) {
    const bool goes_on = file.run == run_ && file.part == part_ + 1;
    const std::optional<audit::Link> previous = file.part == 1 ? audit::Link()
                                                : goes_on      ? end_
                                                               : std::nullopt;
    run_ = file.run;
    part_ = file.part;
    end_.reset();
    FileReport report{.run = file.run, .state = FileReport::State::pruned, .first = file.first};
    if (!file.is_pruned) {
      EGRET_ASSIGN(report, check_lines(file, previous));
      if (!report.damage) report.damage = objection_to(file, report, goes_on);
      if (!report.damage) end_ = {report.first + report.records - 1, report.head};
      report.state = state_of(file, report);
      report.key_is_known = !keys_.empty() || !options_.keys.empty();
    }
    report.file = file.name;
    report.run = file.run;
    return report;
  }

 private:
  // The copy is looked at first, since another query may add to it what comes in later.
  Result<FileReport> check_lines(const StoredFile& file,
                                 const std::optional<audit::Link>& previous) {
    const std::optional<audit::Link> witnessed = last_link_in_copy(file);
    EGRET_ASSIGN(const Fd lines, open_file(home_, O_RDWR | O_TMPFILE));
    EGRET_TRY(fetch_lines(fleet_, file, 0, lines));
    const Path path = own_link_to(lines);
    EGRET_ASSIGN(const auto fetched, audit::LogFile::open(path));
    EGRET_ASSIGN(const std::string header, fetched.first_line());
    const audit::Listing listing{
        .run = std::string(audit::Event::parse(header).value_or(audit::Event()).text("run")),
        .previous = previous.value_or(audit::Link())};
    const std::vector own_key{file.signing_key};
    return audit::check_chain(
        path, {previous ? &listing : nullptr, false,
               options_.keys.empty() ? own_key : options_.keys, witnessed, "this machine's copy"});
  }

  std::optional<audit::Link> last_link_in_copy(const StoredFile& file) const {
    const auto kept = audit::LogFile::open(home_ / audit::log_folder_name / file.name);
    const auto line = kept ? kept->last_line() : kept.error();
    const auto frame = line ? audit::Frame::of(*line) : std::nullopt;
    return frame ? std::optional(frame->link()) : std::nullopt;
  }

  std::optional<Damage> objection_to(const StoredFile& file, const FileReport& report,
                                     bool goes_on) const {
    if (file.part != 1 && !goes_on)
      return Damage{Damage::Kind::missing, 0, "the file before it is missing"};
    if (report.records < file.records) {
      return Damage{Damage::Kind::cut_short, report.first + report.records,
                    fmt::format("cut short: {} records were received", file.records)};
    }
    if (report.key.empty()) return Damage{Damage::Kind::stripped, 0, "it is not signed"};
    if (report.run != file.run) return Damage{Damage::Kind::rewritten, 0, "it is another run's"};
    const auto has_endorsed = [&](const Key& key) {
      return equal_in_constant_time(key.endorsement_of(report.key), file.endorsement);
    };
    if (keys_.empty() || std::ranges::any_of(keys_, has_endorsed)) return std::nullopt;
    return Damage{Damage::Kind::foreign_key, 0,
                  "its gateway did not have the fleet's key; --fleet-key names an earlier one"};
  }

  static FileReport::State state_of(const StoredFile& file, const FileReport& report) {
    using State = FileReport::State;
    if (report.damage) return State::tampered;
    if (report.state == State::sealed) return State::sealed;
    if (!file.is_last) return State::rotated;
    return file.has_left ? State::crashed : file.is_silent ? State::silent : State::live;
  }

  Headquarters& fleet_;
  const Path& home_;
  std::span<const Key> keys_;
  const audit::VerifyOptions& options_;
  std::string run_;
  std::uint64_t part_ = 0;
  std::optional<audit::Link> end_;  // Of the last file, if that is known.
};

}  // namespace

Status verify(Headquarters& fleet, LogCopy& copy, std::span<const Key> keys,
              const audit::ReportVisitor& report, const audit::VerifyOptions& options) {
  EGRET_TRY(copy.tidy());
  EGRET_ASSIGN(const auto copied, audit::list_chains(copy.home() / audit::log_folder_name));
  std::set<std::string> unseen(copied.begin(), copied.end());
  EGRET_ASSIGN(const auto files, list_stored_files(fleet, {}));

  std::uint64_t total = 0;
  for (const StoredFile& file : files) total += file.size;
  std::uint64_t done = 0;
  FleetVerifier verifier(fleet, copy.home(), keys, options);
  for (const StoredFile& file : files) {
    EGRET_ASSIGN(const FileReport checked, verifier.check(file));
    report(checked);
    if (!file.is_pruned) unseen.erase(file.name);
    if (options.progress) options.progress(done += file.size, total);
  }
  for (const std::string& name : unseen) {
    report({.file = name,
            .damage = Damage{Damage::Kind::missing, 0,
                             "the database has lost it; this machine's copy has it"}});
  }
  return {};
}

}  // namespace egret::fleet
