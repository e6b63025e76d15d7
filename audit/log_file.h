// The files of a log, as readers see them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "audit/line_reader.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

// Every chain in the log's folder, by its path within it, sorted. None if there is no such folder.
Result<std::vector<std::string>> list_chains(const Path& folder);

// Keeps pruning and those who need every file apart, until the result is closed. It does not
// hold up a run.
enum class Hold { reading, pruning };
Result<Fd> hold_log(const Path& folder, Hold hold);

// A chain or the ledger, open for reading, as it stood at one moment.
class LogFile {
 public:
  static Result<LogFile> open(const Path& path);

  // Moves that moment to now.
  Status refresh();

  // Keeps writers out, until let_go(). For the ledger, which they hold only briefly.
  Status hold_still();
  void let_go() const;

  bool live() const { return live_; }  // Whether a gateway had it open. If not, it is final.
  std::uint64_t size() const { return size_; }
  const std::string& name() const { return name_; }  // Printable.

  LineReader lines(std::uint64_t from = 0) const { return {fd_.get(), name_, from, size_}; }
  Result<std::string> read(std::uint64_t offset, std::size_t size) const;

  // Whole lines, without their newline. Empty if there is none.
  Result<std::string> first_line() const;
  Result<std::string> last_line() const;

  // Waits until the disk has what was written so far.
  Status sync() const;

 private:
  LogFile() = default;

  Fd fd_;
  std::string name_;
  std::uint64_t size_ = 0;
  bool live_ = false;
};

}  // namespace egret::audit
