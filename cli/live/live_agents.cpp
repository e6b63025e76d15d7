#include "cli/live/live_agents.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/policy_reader.h"
#include "cli/sharing/base_policy.h"

namespace egret::cli {

control::Message LiveAgents::Report::as_answer() const {
  control::Message answer;
  answer.set("messages", messages);
  answer.set("errors", errors);
  return answer;
}

LiveAgents::LiveAgents(const Path& state_folder, bool is_served)
    : state_folder_(state_folder),
      is_served_(is_served),
      keys_(state_folder),
      sources_(state_folder, vault_password, {agent_may_have_written, agent_could_write_in}),
      operators_roots_(tls::ExtraRoots::of_operator()) {}

LiveAgents::~LiveAgents() {
  if (const Status finished = sources_.finish(); !finished) complain(finished.error().message);
}

Status LiveAgents::add(PolicyFile file) {
  EGRET_ASSIGN(Entry entry, make_entry(std::move(file), nullptr));
  entries_.push_back(std::move(entry));
  return {};
}

void LiveAgents::go_live(RunLog& log, Ways ways) {
  log_ = &log;
  news_->open(log.book());
  ways_ = std::move(ways);
  sources_.go_live(vault_password_without_prompt);
  configure_log();
  if (!member_) return;
  const Secret password = fleet::Database::password_in(member_->address());
  if (!password.empty()) log.book().open("").chain.conceal("fleet.postgres", password);
}

// All agents share one log, so the strictest wish holds.
void LiveAgents::configure_log() {
  audit::Settings strictest;
  if (!entries_.empty()) strictest.rotate = UINT64_MAX;
  for (const Entry& entry : entries_) {
    if (entry.file.audit.sync == audit::Settings::Sync::always)
      strictest.sync = entry.file.audit.sync;
    strictest.rotate = std::min(strictest.rotate, entry.file.audit.rotate);
  }
  log_->book().open("").chain.configure(strictest);
}

control::LiveRun LiveAgents::describe() const {
  control::LiveRun run{log_->id(), is_served_ ? "serve" : "run"};
  for (const Entry& entry : entries_) {
    run.agents.push_back(entry.file.agent);
    if (entry.file.path) run.policies.push_back(entry.file.snapshot.named_as);
    run.discovered = entry.file.discovered;
  }
  return run;
}

control::Overseer::Wards LiveAgents::wards() const {
  control::Overseer::Wards wards;
  for (const Entry& entry : entries_) {
    auto& ward = wards[entry.file.agent] = {entry.agent->oversight, {}, entry.outlets};
    for (const vault::CredentialSpec& spec : entry.file.credentials)
      ward.credentials.push_back(spec.name);
  }
  return wards;
}

LiveAgents::Entry* LiveAgents::entry_for(const Path& path) {
  const auto is_it = [&path](const Entry& entry) { return entry.file.snapshot.named_as == path; };
  const auto found = std::ranges::find_if(entries_, is_it);
  return found == entries_.end() ? nullptr : &*found;
}

LiveAgents::Report LiveAgents::reload(const std::optional<Path>& only) {
  return reload_files(Cause::command, only);
}

LiveAgents::Report LiveAgents::answer_reload(const control::Message& request) {
  const std::string_view only = request.text("policy");
  return reload(only.empty() ? std::nullopt : std::optional<Path>(only));
}

// A rejected file may lack only trust, a value or another file, so it is tried again and again.
LiveAgents::Report LiveAgents::follow_policies() {
  PolicyListing listing = ways_.files();
  std::vector<Path> files = std::move(listing.paths);
  for (const auto& flaw : listing.flaws) files.push_back(flaw.first);
  for (const Entry& entry : entries_)
    std::ranges::copy(entry.file.files, std::back_inserter(files));
  files.emplace_back(machine_base_file);
  const bool due = policy_watch_.is_due(files, has_rejections());
  return due ? reload_files(Cause::change, {}) : Report{};
}

LiveAgents::Report LiveAgents::reload_files(Cause cause, const std::optional<Path>& only) {
  Report report;
  const PolicyListing listing = ways_.files();
  const std::size_t rejections_before = rejections_.size();
  if (!only) {
    drop_all_but(listing, report);
    for (const auto& [path, flaw] : listing.flaws) reject(path, flaw, cause, report);
  }
  for (const Path& path : listing.paths) {
    if (only && !is_same_file(path, *only)) continue;
    const Status reloaded = reload_file(path, cause, report);
    if (reloaded) rejections_.erase(path);
    if (!reloaded) reject(path, reloaded.error(), cause, report);
  }
  if (report.messages.empty() && report.errors.empty() && rejections_.size() == rejections_before)
    return report;
  configure_log();
  ways_.apply();
  for (const Entry& entry : entries_)
    entry.agent->oversight->approvals.reconsider(entry.agent->policy);
  return report;
}

Status LiveAgents::reload_file(const Path& path, Cause cause, Report& report) {
  Entry* before = entry_for(path);
  const bool discovered = before != nullptr && before->file.discovered;
  EGRET_ASSIGN(PolicyFile file, load_trusted_policy_at(path, discovered, false));
  const bool same = before != nullptr && before->file.snapshot.files == file.snapshot.files &&
                    are_same_bases(before->file.bases, file.bases);
  if (same && cause == Cause::change) return {};

  if (before != nullptr && file.agent != before->file.agent) {
    return error("{} now names the agent \"{}\", and a running agent cannot be renamed",
                 shown_path(path), printable(file.agent));
  }
  const auto is_twin = [&file](const Entry& entry) { return entry.file.agent == file.agent; };
  if (before == nullptr && std::ranges::any_of(entries_, is_twin)) {
    return error("{} is for the agent \"{}\", as another file is; give it a `name` of its own",
                 shown_path(path), printable(file.agent));
  }
  EGRET_TRY(ways_.complete(file));
  EGRET_ASSIGN(Entry entry, make_entry(std::move(file), before));

  note_credentials(*entry.agent, before != nullptr ? before->agent.get() : nullptr, report);
  log_->note_policy(entry.file, "applied");
  ++applied_;
  report.messages.push_back(fmt::format("applied {} to {} (sha256 {})", shown_path(path),
                                        printable(entry.file.agent), entry.file.digest));
  for (const std::string& warning : entry.file.warnings)
    report.messages.push_back("warning: " + warning);
  (before != nullptr ? *before : entries_.emplace_back()) = std::move(entry);
  return {};
}

void LiveAgents::drop_all_but(const PolicyListing& listing, Report& report) {
  const std::vector<Path>& paths = listing.paths;
  const auto is_gone = [&paths](const Path& path) {
    return std::ranges::find(paths, path) == paths.end();
  };
  std::erase_if(rejections_, [&](const auto& rejection) {
    return is_gone(rejection.first) && !listing.flaws.contains(rejection.first);
  });
  std::erase_if(entries_, [&](const Entry& entry) {
    const Path& path = entry.file.snapshot.named_as;
    if (!entry.file.path || !is_gone(path)) return false;
    // A folder that cannot be listed just now, as for want of descriptors, still has its files.
    struct stat info {};
    const bool is_there =
        ::lstat(path.c_str(), &info) == 0 || (errno != ENOENT && errno != ENOTDIR);
    if (is_there && !listing.flaws.empty()) return false;
    log_->note_policy(entry.file, "removed");
    report.messages.push_back(
        fmt::format("removed {}, since {} is gone", printable(entry.file.agent), shown_path(path)));
    return true;
  });
}

void LiveAgents::reject(const Path& path, const Error& error, Cause cause, Report& report) {
  const bool known = std::exchange(rejections_[path], error.message) == error.message;
  if (known && cause == Cause::change) return;
  const Entry* entry = entry_for(path);
  log_->note_rejection(entry != nullptr ? entry->file.agent : "", path, error);
  ++rejected_;
  const bool is_new = entry == nullptr;
  report.errors.push_back(fmt::format(
      "{}: {}", is_new ? "no agent was added" : "the old policy stays in force", error.message));
}

LiveAgents::Report LiveAgents::follow_credentials() {
  if (Report revoked = follow_fleet(); !revoked.messages.empty()) return revoked;
  std::vector<Path> files;
  for (const Entry& entry : entries_) {
    std::ranges::copy(sources_.files_behind(entry.file.credentials), std::back_inserter(files));
  }
  if (!files.empty()) std::ranges::copy(vault_password_files(), std::back_inserter(files));
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  // A source can also fail, and mend, with no change to its file.
  const auto has_fault = [](const Entry& entry) {
    return count_faults(entry.agent->credentials) > 0;
  };
  const bool due = credential_watch_.is_due(files, std::ranges::any_of(entries_, has_fault));
  return due ? reload_credentials() : Report{};
}

LiveAgents::Report LiveAgents::answer_revoke(const control::Message& request) {
  const std::string name(request.text("credential"));
  const std::string_view agent = request.text("agent");
  bool found = name.empty();
  for (const Entry& entry : entries_) {
    if (!agent.empty() && agent != entry.file.agent) continue;
    if (vault::credential_named(entry.agent->credentials, name) == nullptr) continue;
    revoked_.emplace(entry.file.agent, name);
    found = true;
  }
  return found ? reload_credentials() : Report{{}, {"it has no credential of that name"}};
}

LiveAgents::Report LiveAgents::reload_credentials() {
  Report report;
  bool changed = false;
  for (Entry& entry : entries_) {
    auto agent = make_agent(entry.file, entry.agent->roots, &entry);
    if (!agent) {
      report.errors.push_back(agent.error().message);
      report.has_stale_agent = true;
      continue;
    }
    if (!note_credentials(**agent, entry.agent.get(), report)) continue;
    entry.agent = std::move(*agent);
    changed = true;
  }
  if (changed) ways_.apply();
  return report;
}

bool LiveAgents::note_credentials(const proxy::Agent& now, const proxy::Agent* before,
                                  Report& report) {
  if (!log_->note_credentials(now, before)) return false;
  report.messages.push_back(fmt::format("the credentials of {} have changed", printable(now.name)));
  for (const vault::Credential& credential : now.credentials) {
    if (!credential.fault) continue;
    report.errors.push_back(fmt::format("requests that need {} are refused: {}",
                                        credential.spec.name, credential.fault->message));
  }
  return true;
}

}  // namespace egret::cli
