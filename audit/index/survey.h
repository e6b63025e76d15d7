// Compares a log's files with what the index remembers of them. It changes nothing.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "audit/index/indexed_file.h"
#include "base/file.h"

namespace egret::audit::index {

struct Survey {
  struct Chain {
    std::string name;                // What its parts' names start with.
    std::vector<IndexedFile> parts;  // In order, each with its present stamp.
  };

  std::vector<std::int64_t> outdated;  // Files that are gone, or that must be read again.
  std::vector<Chain> changed;          // Chains with something to read or to note.
  std::set<std::int64_t> live;         // Every part of every chain that has a writer.

  // In bytes of the log.
  std::int64_t outdated_size = 0;
  std::int64_t kept_size = 0;
  std::int64_t new_size = 0;
};

Result<Survey> survey_log(const Path& folder, const IndexedFiles& known);

}  // namespace egret::audit::index
