#include "audit/chain_parts.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "audit/log_file.h"
#include "base/text.h"

namespace egret::audit {

PartName PartName::of(std::string_view file) {
  constexpr std::string_view extension = ".jsonl";
  if (file.ends_with(extension)) file.remove_suffix(extension.size());
  const auto dot = file.rfind('.');
  if (dot == std::string_view::npos) return {std::string(file)};
  const auto number = parse_number<std::uint32_t>(file.substr(dot + 1)).value_or(0);
  if (number < 2 || file[dot + 1] == '0') return {std::string(file)};
  return {std::string(file.substr(0, dot)), number};
}

std::string PartName::file() const {
  return number == 1 ? stem + ".jsonl" : fmt::format("{}.{}.jsonl", stem, number);
}

struct ChainParts::Files {
  struct Part {
    Path path;
    std::uint64_t begin = 0;
  };

  std::vector<Part> parts;
  LogFile last;
  std::deque<std::pair<std::uint64_t, LogFile>> recent;  // Earlier parts, by where they begin.

  std::uint64_t size() const { return parts.back().begin + last.size(); }

  // Whether there is such a file.
  Result<bool> add(const Path& path) {
    auto file = LogFile::open(path);
    if (!file && file.error().code == ENOENT) return false;
    if (!file) return file.error();
    parts.push_back({path, size()});
    last = std::move(*file);
    return true;
  }

  // A gateway lets go of a part only once it has made the next.
  Status add_later_parts() {
    while (!last.live()) {
      EGRET_ASSIGN(const bool found, add(PartName::of(parts.back().path.native()).next().file()));
      if (!found) break;
    }
    return {};
  }

  Result<std::string> read(std::uint64_t offset, std::size_t wanted) {
    const auto after =
        std::upper_bound(parts.begin(), parts.end(), offset,
                         [](std::uint64_t place, const Part& part) { return place < part.begin; });
    const Part& part = *std::prev(after);
    if (after == parts.end()) return last.read(offset - part.begin, wanted);
    wanted = std::min<std::uint64_t>(wanted, after->begin - offset);
    for (const auto& [begin, file] : recent) {
      if (begin == part.begin) return file.read(offset - begin, wanted);
    }
    auto file = LogFile::open(part.path);
    if (!file && file.error().code != ENOENT) return file.error();
    if (!file) return std::string(wanted - 1, ' ') + (offset + wanted == after->begin ? '\n' : ' ');
    if (recent.size() == 2) recent.pop_front();
    recent.emplace_back(part.begin, std::move(*file));
    return recent.back().second.read(offset - part.begin, wanted);
  }
};

Result<ChainParts> ChainParts::open(const std::vector<Path>& paths) {
  ChainParts chain;
  for (const Path& path : paths) {
    if (chain.files_) {
      // The gateway may not have finished with it, so its size is not final.
      if (chain.live()) break;
      EGRET_TRY(chain.files_->add(path));
      continue;
    }
    auto file = LogFile::open(path);
    if (!file && (file.error().code != ENOENT || path == paths.back())) return file.error();
    if (file) chain.files_ = std::make_shared<Files>(Files{{{path}}, std::move(*file)});
  }
  EGRET_TRY(chain.files_->add_later_parts());
  return chain;
}

Status ChainParts::refresh() {
  EGRET_TRY(files_->last.refresh());
  return files_->add_later_parts();
}

bool ChainParts::live() const { return files_->last.live(); }

std::uint64_t ChainParts::size() const { return files_->size(); }

LineReader ChainParts::lines(std::uint64_t from) const {
  const auto read = [files = files_](std::uint64_t offset, std::size_t wanted) {
    return files->read(offset, wanted);
  };
  return {read, from, size()};
}

}  // namespace egret::audit
