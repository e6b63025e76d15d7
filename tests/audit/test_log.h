// A state folder with a log in it, and ways to write, read, damage and verify that log.
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "audit/chain_writer.h"
#include "audit/log_reader.h"
#include "audit/verifier.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"

namespace egret::audit {

using test::error_of;
using test::must;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Lines = std::vector<std::string>;

// A disk that fails when told to, and that knows what a power loss would take. Its syncs only
// take notes, which also keeps the tests quick.
class FaultyDisk : public Disk {
 public:
  std::ptrdiff_t write(int fd, std::string_view bytes, std::uint64_t offset) override;
  int truncate(int fd, std::uint64_t size) override;
  int sync(int fd) override;

  // Cuts `file` back to its size at its last sync.
  void lose_unsynced(const Path& file);
  std::uint64_t synced_size(const Path& file);

  std::atomic<std::size_t> space = SIZE_MAX;  // When it is gone, files cannot grow.
  std::atomic<bool> syncs_fail = false;
  std::atomic<bool> syncs_stall = false;  // They seem to succeed, but nothing becomes durable.
  std::atomic<bool> truncates_fail = false;
  std::atomic<int> writes = 0;

 private:
  std::mutex mutex_;
  std::map<ino_t, std::uint64_t> synced_;
};

class LogTest : public testing::Test {
 protected:
  std::unique_ptr<ChainWriter> start(const std::string& run, Settings settings = {});

  // A run of `requests` allowed requests: a header, two records for each, and a seal.
  Path sealed_run(const std::string& run, int requests = 3);
  Path crashed_run(const std::string& run, int requests = 3);

  Path folder() const { return state.path() / "audit"; }
  Path ledger() const { return folder() / "ledger.jsonl"; }
  Path chain_of(const std::string& run) const;

  std::vector<Event> events(const Filter& filter = {}) const;

  // `PATH OUTCOME` for each request, and the name of each other event.
  Lines story() const;

  // For each file, `RUN STATE`, or `RUN DAMAGE at RECORD`. An intact ledger is left out.
  Lines verdicts(const Path& path = {}, const VerifyOptions& options = {}) const;

  test::TempFolder state;
  FaultyDisk disk;
};

RequestRecord allowed(std::string_view path);
RequestRecord denied(std::string_view path);
OutcomeRecord completed(Sequence request);

std::string contents_of(const Path& file);
void overwrite(const Path& file, std::string_view contents);
Lines lines_of(const Path& file);  // Each with its newline.
void overwrite(const Path& file, const Lines& lines);
void replace_in(std::string& text, std::string_view from, std::string_view to);

// Gives every line the hash that it should have, as a careful forger would.
Lines rehashed(Lines lines);

// What story() makes of all that `reader` has for now.
Lines story_from(LogReader& reader);

}  // namespace egret::audit
