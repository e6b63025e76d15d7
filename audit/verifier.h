// Says whether a log is as its gateways wrote it. Safe to run beside live runs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/chain_walk.h"
#include "audit/head.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

struct FileReport {
  enum class Kind { chain, ledger, manifest, attachment };  // The last is any file of a bundle.
  enum class State {
    intact,    // The ledger or a manifest, with no damage.
    sealed,    // A run that ended, whole.
    live,      // A run that is still going, or was when it was exported.
    crashed,   // A run that ended without its seal. What it wrote is whole.
    unsealed,  // A chain with no seal and no ledger to ask: crashed, or cut short.
    rotated,   // A whole part of a chain that goes on in another file.
    silent,    // A fleet has not heard from its gateway, and has no seal.
    pruned,    // Gone, as the ledger says.
    tampered,
  };

  Path file;
  Kind kind = Kind::chain;
  std::string run;
  State state = State::tampered;
  Sequence first = 1;    // The record that belongs on its first line.
  Sequence records = 0;  // Those before any damage,
  std::string head;      // and the hash of the last.
  bool torn = false;     // It ends in part of a record.
  std::string key;       // Empty if it is unsigned.
  Sequence signed_records = 0;
  bool key_is_known = false;  // For the ledger: whether more than the log itself names the key.
  std::optional<Damage> damage;
};

std::string_view name_of(FileReport::State state);

struct VerifyOptions {
  // The keys that may have signed. With none, it is the head's, or else the one in the log's state
  // folder, or else the first that the log names.
  std::vector<std::string> keys;
  std::optional<Head> head;
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;  // In bytes.
  Path state_folder;  // The user's own, whose key is known to be theirs.
};

// Reports on a bundle's manifest, the ledger, and then each chain. `path` is a state folder, a
// bundle, a log's folder, or a folder or file within one; a chain from elsewhere is checked alone.
// A folder that holds no log gets no reports. An error means that the check could not be made.
using ReportVisitor = std::function<void(const FileReport&)>;
Status verify(const Path& path, const ReportVisitor& report, const VerifyOptions& options = {});

}  // namespace egret::audit
