#include "audit/verifier.h"

#include "audit/bundle.h"
#include "audit/chain_check.h"
#include "audit/chain_parts.h"
#include "audit/ledger_check.h"
#include "base/text.h"

namespace egret::audit {
namespace {

using FileState = FileReport::State;

bool path_exists(const Path& path) {
  std::error_code unknown;
  return std::filesystem::exists(path, unknown);
}

std::uint64_t size_or_zero(const Path& path) {
  std::error_code unknown;
  const auto size = std::filesystem::file_size(path, unknown);
  return unknown ? 0 : size;
}

bool has_ledger(const Path& folder) {
  return path_exists(folder / ledger_name) || path_exists(folder / ledger_head_name);
}

// It takes more than removing one of its files to make a bundle pass for a bare log.
bool is_bundle(const Path& folder) {
  int marks = 0;
  for (const auto name : {manifest_name, digests_name, public_key_name}) {
    if (path_exists(folder / name)) ++marks;
  }
  return marks >= 2;
}

// A log's folder holds a folder of chains for each month.
std::optional<Path> ledger_folder_above(const Path& folder) {
  if (has_ledger(folder)) return folder;
  if (has_ledger(folder.parent_path())) return folder.parent_path();
  return std::nullopt;
}

std::vector<std::string> given_keys(const VerifyOptions& options) {
  if (options.keys.empty() && options.head) return {options.head->key};
  return options.keys;
}

// Checks the ledger in a folder, and those of its chains that are within a part of the folder.
class FolderVerifier {
 public:
  FolderVerifier(Path folder, const ReportVisitor& report, const VerifyOptions& options)
      : folder_(std::move(folder)), report_(report), options_(options) {}

  Status verify(const Path& part) {
    // Where a file system has no such locks, nothing could have been pruned either.
    const auto hold = hold_log(folder_, Hold::reading);
    EGRET_TRY(learn_expectations());
    EGRET_ASSIGN(ledger_, LedgerCheck::of(folder_, expected_));
    if (!ledger_.file && !ledger_.damage) return {};
    report_ledger();
    if (!bundle_ && part == folder_) EGRET_TRY(check_policy_texts());

    std::vector<std::string> names = ledger_.names();
    std::erase_if(names, [&](const std::string& name) {
      const bool left_out = bundle_ && !bundle_->files.contains(name) && !ledger_.has_file(name);
      return left_out || (part != folder_ && !is_within(path_of(name), part));
    });
    for (const auto& name : names) total_ += size_or_zero(path_of(name));
    for (const auto& name : names) {
      EGRET_ASSIGN(const FileReport checked, check(name));
      report_(checked);
      done_ += size_or_zero(checked.file);
      tell_progress(0);
    }
    return {};
  }

 private:
  Path path_of(const std::string& name) const { return (folder_ / "").concat(name); }

  Status learn_expectations() {
    expected_.keys = given_keys(options_);
    if (options_.head) expected_.link = options_.head->ledger;
    key_is_known_ = !expected_.keys.empty();
    if (folder_.filename() != log_folder_name) return {};
    const Path above = folder_.parent_path();
    if (is_bundle(above)) {
      EGRET_ASSIGN(bundle_, BundleCheck::of(above, expected_.keys));
      for (const FileReport& report : bundle_->reports) report_(report);
      const std::string& key = bundle_->reports.front().key;
      if (!key_is_known_ && !key.empty()) expected_.keys = {key};
    } else if (!key_is_known_ && path_exists(above / signing_key_name)) {
      EGRET_ASSIGN(const auto key, SigningKey::load(above));
      expected_.keys = {key.public_key()};
      expected_.unsigned_hash = key.made_after();
      std::error_code unknown;  // A key that came with a copy proves no more than the copy does.
      key_is_known_ = std::filesystem::equivalent(above, options_.state_folder, unknown);
    }
    return {};
  }

  void report_ledger() {
    const bool is_signed = !ledger_.keys.empty();
    report_({.file = folder_ / ledger_name,
             .kind = FileReport::Kind::ledger,
             .state = ledger_.damage ? FileState::tampered : FileState::intact,
             .records = ledger_.head.sequence,
             .head = ledger_.head.hash,
             .key = is_signed ? ledger_.keys.back() : "",
             .signed_records = ledger_.signed_through,
             .key_is_known = key_is_known_,
             .damage = ledger_.damage});
  }

  Status check_policy_texts() const {
    std::error_code absent;
    const Path policies = path_of(policy_text_name("")).parent_path();
    for (const auto& entry : std::filesystem::directory_iterator(policies, absent)) {
      if (entry.path().extension() != ".yaml") continue;
      EGRET_ASSIGN(const auto file, LogFile::open(entry.path()));
      EGRET_ASSIGN(const std::string digest, digest_of(file, file.size()));
      if (digest == entry.path().stem().native()) continue;
      report_({.file = entry.path(),
               .kind = FileReport::Kind::attachment,
               .damage = Damage{Damage::Kind::edited, 0, "its name is not its digest"}});
    }
    return {};
  }

  Result<FileReport> check(const std::string& name) {
    ChainExpectation expected{ledger_.listing_of(name), !ledger_.damage,
                              expected_.keys.empty() ? ledger_.keys : expected_.keys};
    if (const auto& head = options_.head; head && head->chains.contains(name)) {
      expected.link = head->chains.at(name);
    }
    if (!ledger_.has_file(name)) {
      return check_absent_chain(path_of(name), *expected.listing, expected.link);
    }
    const auto progress = [this](std::uint64_t bytes) { tell_progress(bytes); };
    EGRET_ASSIGN(FileReport report, check_chain(path_of(name), expected, progress));
    if (report.state == FileState::crashed && went_on(name)) report.state = FileState::live;
    return report;
  }

  // Whether the run was exported while it lived, or has rotated since the ledger was read.
  bool went_on(const std::string& name) const {
    if (bundle_) return bundle_->live.contains(name);
    const std::string next = PartName::of(name).next().file();
    return !ledger_.has_file(next) && path_exists(path_of(next));
  }

  void tell_progress(std::uint64_t bytes) const {
    if (options_.progress) options_.progress(std::min(done_ + bytes, total_), total_);
  }

  Path folder_;
  const ReportVisitor& report_;
  const VerifyOptions& options_;
  LedgerCheck::Expected expected_;
  bool key_is_known_ = false;
  std::optional<BundleCheck> bundle_;
  LedgerCheck ledger_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

// With no ledger to vouch for it, a file must have at least one line like a record.
Status verify_lone_chain(const Path& path, const ReportVisitor& report,
                         const VerifyOptions& options) {
  const std::string name = printable(path.native());
  if (options.head) return error("{} has no ledger beside it to check a head against", name);
  const std::uint64_t total = size_or_zero(path);
  const auto progress = [&](std::uint64_t done) {
    if (options.progress) options.progress(std::min(done, total), total);
  };
  EGRET_ASSIGN(auto checked, check_chain(path, {.keys = options.keys}, progress));
  if (checked.records == 0 && checked.run.empty()) {
    return error("{} is not a chain from an egret log", name);
  }
  if (!checked.damage && checked.key.empty() && !options.keys.empty()) {
    checked.state = FileState::tampered;
    checked.damage = {Damage::Kind::stripped, 0, "it has no signatures"};
  }
  checked.key_is_known = !options.keys.empty();
  report(checked);
  return {};
}

}  // namespace

std::string_view name_of(FileReport::State state) {
  switch (state) {
    case FileState::intact: return "intact";
    case FileState::sealed: return "sealed";
    case FileState::live: return "live";
    case FileState::crashed: return "crashed";
    case FileState::unsealed: return "unsealed";
    case FileState::rotated: return "rotated";
    case FileState::silent: return "silent";
    case FileState::pruned: return "pruned";
    case FileState::tampered: break;
  }
  return "tampered";
}

Status verify(const Path& path, const ReportVisitor& report, const VerifyOptions& options) {
  std::error_code failure;
  Path target = std::filesystem::canonical(path, failure);
  if (failure) return errno_error(failure.value(), "cannot read " + printable(path.native()));

  if (!std::filesystem::is_directory(target, failure)) {
    const auto folder = ledger_folder_above(target.parent_path());
    if (!folder || target.extension() != ".jsonl") {
      return verify_lone_chain(target, report, options);
    }
    return FolderVerifier(*folder, report, options)
        .verify(target == *folder / ledger_name ? *folder : target);
  }
  if (is_bundle(target) || (!has_ledger(target) && path_exists(target / log_folder_name))) {
    target /= log_folder_name;
    return FolderVerifier(target, report, options).verify(target);
  }
  return FolderVerifier(ledger_folder_above(target).value_or(target), report, options)
      .verify(target);
}

}  // namespace egret::audit
