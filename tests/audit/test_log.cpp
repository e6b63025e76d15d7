#include "tests/audit/test_log.h"

#include <sys/stat.h>

#include <fstream>

#include "base/crypto.h"
#include "base/text.h"

namespace egret::audit {
namespace {

int fail_with(int code) {
  errno = code;
  return -1;
}

}  // namespace

std::ptrdiff_t FaultyDisk::write(int fd, std::string_view bytes, std::uint64_t offset) {
  ++writes;
  if (offset + bytes.size() <= must(size_of(fd, "a file"))) return Disk::write(fd, bytes, offset);
  if (space == 0) return fail_with(ENOSPC);
  bytes = bytes.substr(0, space);
  space -= bytes.size();
  return Disk::write(fd, bytes, offset);
}

int FaultyDisk::truncate(int fd, std::uint64_t size) {
  return truncates_fail ? fail_with(EIO) : Disk::truncate(fd, size);
}

int FaultyDisk::sync(int fd) {
  struct stat info {};
  if (::fstat(fd, &info) != 0 || syncs_fail) return fail_with(EIO);
  const std::lock_guard lock(mutex_);
  if (!syncs_stall) synced_[info.st_ino] = static_cast<std::uint64_t>(info.st_size);
  return 0;
}

std::uint64_t FaultyDisk::synced_size(const Path& file) {
  struct stat info {};
  EXPECT_EQ(::stat(file.c_str(), &info), 0);
  const std::lock_guard lock(mutex_);
  return synced_[info.st_ino];
}

void FaultyDisk::lose_unsynced(const Path& file) {
  std::filesystem::resize_file(file, synced_size(file));
}

std::unique_ptr<ChainWriter> LogTest::start(const std::string& run, Settings settings) {
  return must(ChainWriter::open(state.path(), run, "coder", settings, disk));
}

Path LogTest::sealed_run(const std::string& run, int requests) {
  const auto writer = start(run);
  for (int i = 0; i < requests; ++i) writer->append(completed(writer->append(allowed("/a"))));
  must(writer->seal());
  return chain_of(run);
}

Path LogTest::crashed_run(const std::string& run, int requests) {
  const auto writer = start(run);
  for (int i = 0; i < requests; ++i) writer->append(completed(writer->append(allowed("/a"))));
  must(writer->flush());
  return chain_of(run);
}

Path LogTest::chain_of(const std::string& run) const {
  for (const auto& name : must(list_chains(folder()))) {
    if (name.ends_with("-" + run + ".jsonl")) return folder() / name;
  }
  throw std::runtime_error("there is no chain for " + run);
}

std::vector<Event> LogTest::events(const Filter& filter) const {
  auto reader = must(LogReader::open(state.path(), filter));
  std::vector<Event> all;
  while (auto event = must(reader.next())) all.push_back(std::move(*event));
  return all;
}

Lines LogTest::story() const {
  const Filter everything;
  auto reader = must(LogReader::open(state.path(), everything));
  return story_from(reader);
}

Lines story_from(LogReader& reader) {
  Lines story;
  while (const auto event = must(reader.next())) {
    story.push_back(event->text("event") == "request"
                        ? fmt::format("{} {}", event->text("path"), event->text("outcome"))
                        : std::string(event->text("event")));
  }
  return story;
}

Lines LogTest::verdicts(const Path& path, const VerifyOptions& options) const {
  Lines verdicts;
  must(verify(
      path.empty() ? state.path() : path,
      [&](const FileReport& report) {
        const std::string name =
            report.kind == FileReport::Kind::chain ? report.run : report.file.stem().string();
        EXPECT_EQ(report.damage.has_value(), report.state == FileReport::State::tampered);
        if (const auto& damage = report.damage) {
          verdicts.push_back(
              fmt::format("{} {} at {}", name, name_of(damage->kind), damage->record));
        } else if (report.kind == FileReport::Kind::chain) {
          verdicts.push_back(fmt::format("{} {}", name, name_of(report.state)));
        }
      },
      options));
  return verdicts;
}

RequestRecord allowed(std::string_view path) {
  return {.allowed = true, .method = "GET", .host = "example.test", .port = 443, .path = path};
}

RequestRecord denied(std::string_view path) {
  return {
      .reason = "no_rule", .method = "GET", .host = "example.test", .path = path, .status = 403};
}

OutcomeRecord completed(Sequence request) {
  return {.request = request, .outcome = Outcome::complete, .status = 200};
}

std::string contents_of(const Path& file) { return must(read_file(file, std::size_t{64} << 20)); }

void overwrite(const Path& file, std::string_view contents) {
  std::ofstream(file, std::ios::binary) << contents;
}

Lines lines_of(const Path& file) {
  Lines lines;
  std::ifstream input(file, std::ios::binary);
  for (std::string line; std::getline(input, line);) lines.push_back(line + '\n');
  return lines;
}

void overwrite(const Path& file, const Lines& lines) {
  overwrite(file, fmt::format("{}", fmt::join(lines, "")));
}

void replace_in(std::string& text, std::string_view from, std::string_view to) {
  text.replace(text.find(from), from.size(), to);
}

Lines rehashed(Lines lines) {
  std::string hash(64, '0');
  for (auto& line : lines) {
    line.erase(line.rfind(R"(,"hash")"));
    hash = sha256(hash.append(line)).hex();
    line.append(R"(,"hash":")").append(hash).append("\"}\n");
  }
  return lines;
}

}  // namespace egret::audit
