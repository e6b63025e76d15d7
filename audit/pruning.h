// Deletes a log's old files, and has the ledger say so. Safe beside live runs.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "audit/timestamp.h"
#include "audit/verifier.h"

namespace egret::audit {

struct PruneOptions {
  std::optional<Time> before;             // Files whose last record is older go,
  std::optional<std::uint64_t> max_size;  // and then the oldest, until the chains fit in this.
  bool dry_run = false;
  std::function<bool(const std::string& run, const std::string& file)> is_spared;  // Optional.
};

// `report` is told of each file that is due, with its size. One that has damage is kept, as
// evidence, and so are the later parts of its chain. A file that is being written is never due.
using PruneVisitor = std::function<void(const FileReport& file, std::uint64_t size)>;
Status prune(const Path& state_folder, const PruneOptions& options, const PruneVisitor& report);

}  // namespace egret::audit
