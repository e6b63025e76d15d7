#include "control/registry.h"

#include <fcntl.h>

#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"

namespace egret::control {
namespace {

constexpr std::int64_t entry_version = 1;
constexpr std::size_t max_entry_size = std::size_t{4} << 20;
constexpr std::chrono::seconds answer_time{30};

Path runs_folder(const Path& state_folder) { return state_folder / "runs"; }
Path with_extension(Path path, std::string_view extension) {
  return path.replace_extension(extension);
}

void remove_entry(const Path& stem) {
  for (const auto* extension : {"json", "sock"}) ::unlink(with_extension(stem, extension).c_str());
}

// Later versions add members, and never change what these mean.
std::optional<LiveRun> read_entry(const Path& file) {
  const auto text = read_file(file, max_entry_size);
  const auto entry = text ? Message::parse(*text) : std::nullopt;
  if (!entry) return std::nullopt;
  const auto list = [&entry](std::string_view name) {
    return std::vector(entry->texts(name).begin(), entry->texts(name).end());
  };
  return LiveRun{file.stem(), std::string(entry->text("command")), list("agents"), list("policies"),
                 entry->text("found") == "discovered"};
}

}  // namespace

Result<std::unique_ptr<Registration>> Registration::open(const Path& state_folder,
                                                         const LiveRun& run) {
  EGRET_TRY(make_private_folder(runs_folder(state_folder)));
  const Path stem = runs_folder(state_folder) / run.id;
  EGRET_ASSIGN(Fd listener, listen_at(with_extension(stem, "sock")));
  auto registration = std::make_unique<Registration>(stem, std::move(listener));
  EGRET_TRY(registration->update(run));
  return registration;
}

Registration::~Registration() { remove_entry(stem_); }

// No run outlives a power loss, so nothing here waits for the disk.
Status Registration::update(const LiveRun& run) const {
  std::string text;
  JsonWriter json(text);
  json.number("version", entry_version).text("command", run.command).texts("agents", run.agents);
  json.texts("policies", run.policies)
      .text("found", run.discovered ? "discovered" : "named")
      .close();

  const Path draft = with_extension(stem_, "new");
  EGRET_ASSIGN(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
  EGRET_TRY(write_all(file.get(), text, printable(draft.native())));
  if (::rename(draft.c_str(), with_extension(stem_, "json").c_str()) != 0) {
    return system_error("cannot rename {}", printable(draft.native()));
  }
  return {};
}

Result<std::vector<LiveRun>> live_runs(const Path& state_folder) {
  std::vector<LiveRun> runs;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(runs_folder(state_folder), failure), end;
       !failure && entry != end; entry.increment(failure)) {
    const Path& file = entry->path();
    if (file.extension() != ".json") continue;
    if (!is_listened_at(with_extension(file, "sock"))) {
      remove_entry(file);
    } else if (auto run = read_entry(file)) {
      runs.push_back(std::move(*run));
    }
  }
  if (failure && failure.value() != ENOENT) {
    return errno_error(failure.value(),
                       "cannot list " + printable(runs_folder(state_folder).native()));
  }
  std::ranges::sort(runs, {}, &LiveRun::id);
  return runs;
}

Result<Message> ask(const Path& state_folder, const LiveRun& run, const Message& request) {
  return call(with_extension(runs_folder(state_folder) / run.id, "sock"), request, answer_time);
}

}  // namespace egret::control
