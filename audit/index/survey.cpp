#include "audit/index/survey.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "audit/chain_parts.h"
#include "audit/index/schema.h"
#include "audit/log_file.h"
#include "audit/timestamp.h"
#include "base/text.h"

namespace egret::audit::index {
namespace {

// A file's times move in ticks, so a second change within one would leave its stamp as it is.
constexpr std::chrono::milliseconds longest_tick(100);

// Whether the lines from `from` to `to` still have that checksum.
Result<bool> lines_match(const LogFile& file, std::int64_t from, std::int64_t to,
                         std::int64_t expected) {
  auto lines = file.lines(static_cast<std::uint64_t>(from));
  std::int64_t checksum = 0;
  while (std::cmp_less(lines.offset(), to)) {
    EGRET_ASSIGN(const auto line, lines.next());
    if (!line) return false;
    checksum = checksum_with(checksum, line->text);
  }
  return std::cmp_equal(lines.offset(), to) && checksum == expected;
}

struct Sighting {
  IndexedFile file;  // What is remembered, if anything, with the present stamp.
  bool present = false;
  bool matches = true;  // What was indexed is still there.
  bool opened = false;
  bool live = false;
};

Result<Sighting> look_at(const Path& folder, const std::string& name, const IndexedFile* known) {
  Sighting seen{.file = known != nullptr ? *known : IndexedFile{.name = name}};
  IndexedFile& file = seen.file;
  const Path path = folder / name;
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) {
    if (errno == ENOENT) return seen;
    return system_error("cannot read {}", printable(path.native()));
  }
  auto stamp = fmt::format("{} {} {}.{} {}.{}", info.st_ino, info.st_size, info.st_mtim.tv_sec,
                           info.st_mtim.tv_nsec, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
  const bool same = stamp == file.stamp;
  seen.present = same && file.settled;
  if (seen.present) return seen;

  const auto age = current_time().time_since_epoch() - std::chrono::seconds(info.st_ctim.tv_sec) -
                   std::chrono::microseconds(info.st_ctim.tv_nsec / 1000);
  const auto opened = LogFile::open(path);
  if (!opened) return opened.error().code == ENOENT ? Result<Sighting>(seen) : opened.error();
  seen.present = seen.opened = true;
  seen.live = opened->live();

  // While a file grows, its last line stands for the rest. All is checked when its writer leaves.
  const bool growing = seen.live && (same || info.st_size > file.size);
  EGRET_ASSIGN(seen.matches, lines_match(*opened, growing ? file.last_line : 0, file.indexed,
                                         growing ? file.last_checksum : file.checksum));
  file.stamp = std::move(stamp);
  file.size = info.st_size;
  file.modified = info.st_mtim.tv_sec;
  file.settled = !seen.live && std::chrono::abs(age) > longest_tick;
  return seen;
}

class Surveyor {
 public:
  Surveyor(const Path& folder, const IndexedFiles& known)
      : folder_(folder), known_(known), last_id_(known.empty() ? 0 : known.rbegin()->first) {}

  Result<Survey> run() && {
    std::map<std::string, Parts> chains;
    const auto note = [&](const std::string& name, const IndexedFile* file) {
      auto [chain, part] = PartName::of(name);
      chains[std::move(chain)].try_emplace(part, name, file);
    };
    for (const auto& [id, file] : known_) note(file.name, &file);
    EGRET_ASSIGN(const auto names, list_chains(folder_));
    for (const auto& name : names) note(name, nullptr);
    for (const auto& [name, parts] : chains) EGRET_TRY(add_chain(name, parts));
    if (last_id_ > last_file_id) return Error{"the log has too many files", stale_code};
    return std::move(survey_);
  }

 private:
  using Parts = std::map<std::uint64_t, std::pair<std::string, const IndexedFile*>>;

  // A chain may lose its oldest parts and grow at its end. After any other change, its requests
  // and outcomes might pair up differently, so it is read again.
  static bool only_pruned_or_grown(const std::vector<Sighting>& parts) {
    bool begun = false;
    bool grown = false;
    for (const auto& part : parts) {
      const bool indexed = part.file.indexed > 0;
      if (!part.matches || (indexed && (part.present ? grown : begun))) return false;
      begun |= part.present;
      grown |= part.opened && part.file.size > part.file.indexed;
    }
    return true;
  }

  // The writer may have moved to a new part since the folder was listed.
  bool has_moved_on(const std::string& chain, std::uint64_t last_part) const {
    std::error_code unknown;
    return exists(folder_ / PartName{chain, last_part}.next().file(), unknown);
  }

  Status add_chain(const std::string& name, const Parts& parts) {
    std::vector<Sighting> seen;
    for (const auto& [number, part] : parts) {
      EGRET_ASSIGN(auto sighting, look_at(folder_, part.first, part.second));
      seen.push_back(std::move(sighting));
    }
    const bool live = std::ranges::any_of(seen, &Sighting::live) ||
                      (seen.back().opened && has_moved_on(name, parts.rbegin()->first));
    const bool keep = only_pruned_or_grown(seen);

    Survey::Chain chain{.name = name};
    bool changed = false;
    for (auto& part : seen) {
      IndexedFile& file = part.file;
      if (file.id != 0 && !(keep && part.present)) forget(file);
      if (!part.present) continue;
      if (file.id == 0) file.id = ++last_id_;
      if (live) survey_.live.insert(file.id);
      const auto known = known_.find(file.id);
      const bool unread = part.opened && file.size > file.indexed;
      changed |= unread || known == known_.end() || known->second != file;
      survey_.kept_size += file.indexed;
      survey_.new_size += std::max<std::int64_t>(file.size - file.indexed, 0);
      chain.parts.push_back(std::move(file));
    }
    if (changed) survey_.changed.push_back(std::move(chain));
    return {};
  }

  void forget(IndexedFile& file) {
    survey_.outdated.push_back(file.id);
    survey_.outdated_size += file.indexed;
    file = {.name = file.name,
            .stamp = file.stamp,
            .size = file.size,
            .modified = file.modified,
            .settled = file.settled};
  }

  const Path& folder_;
  const IndexedFiles& known_;
  std::int64_t last_id_;
  Survey survey_;
};

}  // namespace

Result<Survey> survey_log(const Path& folder, const IndexedFiles& known) {
  return Surveyor(folder, known).run();
}

}  // namespace egret::audit::index
