#include "control/registry.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/crypto.h"
#include "base/text.h"

namespace egret::control {
namespace {

constexpr std::int64_t entry_version = 1;
constexpr std::size_t max_entry_size = std::size_t{4} << 20;
constexpr std::chrono::seconds answer_time{30};
constexpr std::size_t max_name_length = 64;
// The history is cut back in batches, so that few runs pay for it.
constexpr std::size_t kept_history = 200;
constexpr std::size_t history_batch = 50;

Path runs_folder(const Path& state_folder) { return state_folder / "runs"; }
Path history_folder(const Path& state_folder) { return state_folder / "history"; }

Path file_in(const Path& folder, std::string_view id, std::string_view extension) {
  return folder / fmt::format("{}.{}", id, extension);
}

void remove_files(const Path& folder, std::string_view id,
                  std::initializer_list<std::string_view> extensions) {
  for (const auto extension : extensions) ::unlink(file_in(folder, id, extension).c_str());
}

Result<std::vector<Path>> entries_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    if (entry->path().extension() == ".json") files.push_back(entry->path());
  }
  if (failure && failure.value() != ENOENT)
    return errno_error(failure.value(), "cannot list " + printable(folder.native()));
  return files;
}

std::optional<LiveRun> read_entry(const Path& file) {
  const auto text = read_file(file, max_entry_size);
  const auto entry = text ? Message::parse(*text) : std::nullopt;
  if (!entry) return std::nullopt;
  return LiveRun::from_entry(file.stem(), *entry);
}

// The log is the record of a run, so nothing here waits for the disk.
Status write_entry(const Path& folder, const LiveRun& run) {
  const Path draft = file_in(folder, run.id, "new");
  EGRET_ASSIGN(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
  Status written = write_all(file.get(), run.as_entry().json(), printable(draft.native()));
  if (written && ::rename(draft.c_str(), file_in(folder, run.id, "json").c_str()) != 0)
    written = system_error("cannot rename {}", printable(draft.native()));
  if (!written) ::unlink(draft.c_str());
  return written;
}

Status trim_history(const Path& folder) {
  EGRET_ASSIGN(const auto files, entries_in(folder));
  if (files.size() <= kept_history + history_batch) return {};
  std::vector<std::pair<std::filesystem::file_time_type, std::string>> by_age;
  by_age.reserve(files.size());
  std::error_code ignored;  // Another run has removed it.
  for (const Path& file : files) by_age.emplace_back(last_write_time(file, ignored), file.stem());
  std::ranges::sort(by_age);
  by_age.resize(by_age.size() - kept_history);
  for (const auto& old : by_age) remove_files(folder, old.second, {"log.1", "log", "json"});
  return {};
}

// A link does not replace the entry that the run may have written just before it died.
void bury(const Path& state_folder, const std::string& id) {
  const Path runs = runs_folder(state_folder);
  const Path history = history_folder(state_folder);
  if (make_private_folder(history))
    std::ignore = ::link(file_in(runs, id, "json").c_str(), file_in(history, id, "json").c_str());
  remove_files(runs, id, {"json", "sock", "ctl", "lock"});
}

}  // namespace

Message LiveRun::as_entry() const {
  Message entry = details;
  entry.set("version", entry_version);
  entry.set("command", command);
  entry.set("agents", agents);
  entry.set("policies", policies);
  entry.set("found", discovered ? "discovered" : "named");
  return entry;
}

// Later versions add members, and never change what these mean.
LiveRun LiveRun::from_entry(std::string id, const Message& entry) {
  return {std::move(id),
          std::string(entry.text("command")),
          list_in(entry, "agents"),
          list_in(entry, "policies"),
          entry.text("found") == "discovered",
          entry};
}

std::optional<Path> LiveRun::policy_of(std::string_view agent) const {
  for (std::size_t i = 0; i < std::min(agents.size(), policies.size()); ++i) {
    if (agents[i] == agent) return policies[i];
  }
  return std::nullopt;
}

Result<std::unique_ptr<Registration>> Registration::open(const Path& state_folder,
                                                         const LiveRun& run) {
  const Path folder = runs_folder(state_folder);
  EGRET_TRY(make_private_folder(folder));
  auto registration = std::make_unique<Registration>(state_folder, run.id);
  EGRET_ASSIGN(registration->life_lock_, hold_life_lock(file_in(folder, run.id, "lock")));
  EGRET_ASSIGN(registration->listener_, listen_at(file_in(folder, run.id, "sock")));
  EGRET_ASSIGN(registration->urgent_listener_, listen_at(urgent_socket(state_folder, run)));
  EGRET_TRY(registration->update(run));
  return registration;
}

Registration::Registration(Path state_folder, std::string id)
    : state_folder_(std::move(state_folder)), id_(std::move(id)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Registration::~Registration() {
  remove_files(runs_folder(state_folder_), id_, {"json", "sock", "ctl", "lock"});
}

Status Registration::update(const LiveRun& run) const {
  return write_entry(runs_folder(state_folder_), run);
}

Status Registration::record_end(const LiveRun& run) const {
  const Path folder = history_folder(state_folder_);
  EGRET_TRY(make_private_folder(folder));
  EGRET_TRY(write_entry(folder, run));
  return trim_history(folder);
}

Status check_run_name(std::string_view name) {
  const auto fits = [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && name.size() <= max_name_length && is_alnum(name.front()) &&
      std::ranges::all_of(name, fits)) {
    return {};
  }
  return error(
      "a run's name is up to {} letters, digits, dots, dashes and underscores, and starts with a "
      "letter or a digit",
      max_name_length);
}

// Each name locks a byte of its own in one empty file.
Result<Fd> claim_run_name(const Path& state_folder, std::string_view name) {
  EGRET_ASSIGN(Fd file, open_file(state_folder / "names.lock", O_WRONLY | O_CREAT));
  std::uint64_t place = 0;
  std::memcpy(&place, sha256(name).bytes.data(), sizeof place);
  struct flock lock {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(place >> 2), .l_len = 1
  };
  if (::fcntl(file.get(), F_OFD_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) return system_error("cannot keep the run's name");
  return Error{
      fmt::format("a live run is already named {0}; choose another name, or `egret stop {0}`",
                  name),
      EEXIST};
}

Result<std::vector<LiveRun>> live_runs(const Path& state_folder) {
  EGRET_ASSIGN(const auto files, entries_in(runs_folder(state_folder)));
  std::vector<LiveRun> runs;
  for (const Path& file : files) {
    if (!is_live(state_folder, {file.stem()})) {
      bury(state_folder, file.stem());
    } else if (auto run = read_entry(file)) {
      runs.push_back(std::move(*run));
    }
  }
  std::ranges::sort(runs, {}, &LiveRun::id);
  return runs;
}

Result<std::vector<LiveRun>> all_runs(const Path& state_folder) {
  EGRET_ASSIGN(auto runs, live_runs(state_folder));
  EGRET_ASSIGN(const auto files, entries_in(history_folder(state_folder)));
  for (const Path& file : files) {
    auto run = read_entry(file);
    if (!run) continue;
    if (!run->has_ended()) run->details.set("state", "crashed");
    std::erase_if(runs, [&run](const LiveRun& live) { return live.id == run->id; });
    runs.push_back(std::move(*run));
  }
  std::ranges::sort(runs, {}, [](const LiveRun& run) { return run.details.text("started"); });
  return runs;
}

bool is_live(const Path& state_folder, const LiveRun& run) {
  return is_life_lock_held(file_in(runs_folder(state_folder), run.id, "lock"));
}

Result<Peer> process_of(const Path& state_folder, const LiveRun& run) {
  return Peer::holding(file_in(runs_folder(state_folder), run.id, "lock"));
}

Path urgent_socket(const Path& state_folder, const LiveRun& run) {
  return file_in(runs_folder(state_folder), run.id, "ctl");
}

Path output_file(const Path& state_folder, std::string_view id) {
  return file_in(history_folder(state_folder), id, "log");
}

Result<Message> ask(const Path& state_folder, const LiveRun& run, const Message& request) {
  return call(file_in(runs_folder(state_folder), run.id, "sock"), request, answer_time);
}

}  // namespace egret::control
