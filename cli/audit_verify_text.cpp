#include "cli/audit_verify_text.h"

#include "audit/chain_parts.h"
#include "base/text.h"

namespace egret::cli {
namespace {

using audit::FileReport;

std::string remark_on_open_chain(const FileReport& report) {
  std::string text = fmt::format("{} intact", counted(report.records, "record"));
  if (!report.key.empty() && report.signed_records < report.records) {
    text += fmt::format(", the last {} after its last signature",
                        report.records - report.signed_records);
  }
  switch (report.state) {
    case FileReport::State::live: return text + "; the run was still going";
    case FileReport::State::crashed:
      return text + (report.torn ? "; the last line is torn: the run died while writing it"
                                 : "; the run died before it could seal them");
    case FileReport::State::silent:
      return text + "; its gateway has gone silent with no seal, and may have more";
    case FileReport::State::unsealed:
      return text + (report.torn ? ", a torn line" : "") +
             ", and no seal; only a whole ledger can tell a crash from a cut";
    default: return "";
  }
}

}  // namespace

std::string remark_on(const FileReport& report) {
  const auto& damage = report.damage;
  const std::string remark = damage ? damage->detail : remark_on_open_chain(report);
  if (remark.empty()) return "";
  const bool has_line = damage && damage->record >= report.first;
  return fmt::format("{}{}: {}: {}", printable(report.file.native()),
                     has_line ? fmt::format(":{}", damage->record - report.first + 1) : "",
                     name_of(report.state), remark);
}

void VerifyTotals::add(const FileReport& report) {
  if (report.state != FileReport::State::pruned) ++files_;
  if (report.damage) ++damaged_;
  if (!report.key.empty()) keys_.insert(report.key);
  key_is_known_ = key_is_known_ || report.key_is_known;
  has_ledger_ = has_ledger_ || report.kind == FileReport::Kind::ledger;
  is_bundle_ = is_bundle_ || report.kind == FileReport::Kind::manifest;
  if (report.kind != FileReport::Kind::chain) return;
  ++by_state_[report.state];
  if (report.state == FileReport::State::pruned) return;
  chains_.insert(audit::PartName::of(report.file.native()).stem);
  records_ += report.records;
  if (report.key.empty() && report.records > 0) ++unsigned_chains_;
}

std::vector<std::string> VerifyTotals::summary() const {
  if (damaged_ != 0) {
    return {fmt::format("FAILED: damage in {} of {}", damaged_, counted(files_, "file"))};
  }
  std::vector<std::string> lines{verdict() +
                                 (has_ledger_ ? "" : "; there is no ledger to check it against")};
  for (const std::string& key : keys_) {
    lines.push_back(fmt::format("signed by {}{}", key,
                                key_is_known_ ? ""
                                              : ", which only the log names: give --key or --head "
                                                "to check that it is the right key"));
  }
  if (keys_.empty()) {
    lines.emplace_back("unsigned: whoever can write this log could have rewritten all of it");
  } else if (unsigned_chains_ != 0) {
    lines.push_back(fmt::format("unsigned: {} from before the log was signed",
                                counted(unsigned_chains_, "chain")));
  }
  return lines;
}

std::vector<std::string> VerifyTotals::summary_of_fleet() const {
  if (damaged_ != 0) return summary();
  return {verdict(),
          fmt::format(
              "signed by {}, {}", counted(keys_.size(), "key"),
              key_is_known_
                  ? "each of them known"
                  : "which only the database names: it takes the fleet's key file to check them")};
}

std::string VerifyTotals::verdict() const {
  std::string text = fmt::format("ok: {}{} in {}", is_bundle_ ? "a bundle of " : "",
                                 counted(records_, "record"), counted(chains_.size(), "chain"));
  for (const auto& [state, count] : by_state_) {
    const bool of_files = state == FileReport::State::rotated || state == FileReport::State::pruned;
    text += of_files ? fmt::format("; {} {}", counted(count, "file"), name_of(state))
                     : fmt::format(", {} {}", count, name_of(state));
  }
  return text;
}

}  // namespace egret::cli
