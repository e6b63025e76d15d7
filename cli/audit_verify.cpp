#include <memory>

#include "base/environment.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/audit_proof.h"
#include "cli/audit_verify_text.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/progress_line.h"

namespace egret::cli {
namespace {

struct AuditVerifyOptions {
  std::optional<std::string> path;
  std::vector<std::string> keys;
  std::vector<std::string> fleet_keys;
  std::optional<std::string> head;
  std::shared_ptr<bool> json;
};

void print_report_json(const audit::FileReport& report) {
  std::string line;
  JsonWriter json(line);
  json.text("file", report.file.native()).text("run", report.run);
  json.text("state", name_of(report.state)).number("records", report.records);
  json.text("key", report.key).number("signed", report.signed_records);
  json.number("first", report.first).boolean("torn", report.torn);
  if (const auto& damage = report.damage) {
    json.text("damage", name_of(damage->kind));
    if (damage->record != 0) json.number("record", damage->record);
    json.text("detail", damage->detail);
  }
  json.close();
  print_line(line);
}

Result<std::string> public_key_from(const std::string& typed) {
  if (audit::is_public_key(to_lower(typed))) return to_lower(typed);
  const auto text = read_file(typed, 256);
  if (text && audit::is_public_key(trim(*text))) return std::string(trim(*text));
  return error("--key takes the 64 hex digits that `egret audit head --key` prints, or their file");
}

Result<audit::VerifyOptions> expectations_from(const AuditVerifyOptions& options) {
  audit::VerifyOptions expected;
  if (const auto own = state_folder()) expected.state_folder = *own;
  for (const std::string& typed : options.keys) {
    EGRET_ASSIGN(auto key, public_key_from(typed));
    expected.keys.push_back(std::move(key));
  }
  if (!options.head) return expected;
  const std::string name = printable(*options.head);
  EGRET_ASSIGN(const std::string line, read_file(*options.head, audit::max_line_size));
  auto head = audit::Head::parse(line);
  if (!head) return error("--head {}: {}", name, head.error().message);
  if (!expected.keys.empty() && !has_word(expected.keys, head->key)) {
    return error("--head {}: it is signed by another key than --key", name);
  }
  expected.head = std::move(*head);
  return expected;
}

Result<int> verify_log(const Globals& globals, const AuditVerifyOptions& options) {
  EGRET_ASSIGN(audit::VerifyOptions expected, expectations_from(options));
  ProgressLine progress;
  expected.progress = [&](std::uint64_t done, std::uint64_t total) {
    if (total > 0) progress.show(fmt::format("egret: verifying: {}%", done * 100 / total));
  };
  VerifyTotals totals;
  const auto take = [&](const audit::FileReport& report) {
    totals.add(report);
    const std::string remark = remark_on(report);
    if (!*options.json && remark.empty()) return;
    progress.wipe();
    *options.json ? print_report_json(report) : print_line(remark);
  };
  const auto& path = options.path;
  EGRET_ASSIGN(const Path state, path ? Result<Path>(*path) : state_folder());
  const Path target = path ? state : state / audit::log_folder_name;
  EGRET_ASSIGN(const auto fleet,
               path ? std::shared_ptr<const FleetAccess>() : FleetAccess::open(globals));
  if (fleet && options.head)
    return error("a head is of one state folder's log, and not of a fleet's");
  if (!fleet && !options.fleet_keys.empty())
    return error("--fleet-key goes with -c and a fleet's policy");
  EGRET_ASSIGN(const std::string horizon,
               fleet ? fleet::pruning_horizon(*fleet->headquarters) : std::string());
  if (!horizon.empty())
    say("the database's owner has pruned the days before {}", printable(horizon));
  const Status checked = fleet ? fleet->verify(take, expected, options.fleet_keys)
                               : audit::verify(target, take, expected);
  progress.wipe();

  const bool no_log = totals.files() == 0 && (checked || checked.error().code == ENOENT);
  if (no_log && !path) {
    const bool was_one = options.head || !options.keys.empty();
    say("there is no log in {}{}", fleet ? "the fleet" : printable(state.native()),
        was_one ? "" : " yet");
    return was_one ? exit_negative : exit_success;
  }
  if (!checked) return checked.error();
  if (no_log) return error("there is no log in {}", printable(target.native()));
  if (!*options.json) {
    for (const std::string& line : fleet ? totals.summary_of_fleet() : totals.summary())
      print_line(line);
  }
  return totals.damaged() == 0 ? exit_success : exit_negative;
}

}  // namespace

Command audit_verify_command(const std::shared_ptr<bool>& json) {
  const auto options = std::make_shared<AuditVerifyOptions>();
  options->json = json;
  return {
      .name = "verify",
      .summary = "Check that the log has not been changed",
      .parameters = {{"PATH", &options->path, "A bundle, a log's folder, or one of its files"},
                     {"--key", &options->keys, "The public key that must have signed, or its file",
                      "KEY"},
                     {"--fleet-key", &options->fleet_keys, "A key file that the fleet had earlier",
                      "FILE"},
                     {"--head", &options->head, "What `egret audit head` printed earlier", "FILE"},
                     {"--json", json.get(), "Print one JSON object a line"}},
      .run = [options](const Globals& globals) { return verify_log(globals, *options); }};
}

}  // namespace egret::cli
