// Runtimes and built environments, kept in `cache/` in the state folder.
//
// Each is a folder named SLOT-RANDOM. The slot is a digest of what it was made from, and of those
// in one slot the newest counts. A folder is whole once it has a record, and never changes after
// that. Whoever makes or uses it holds a shared lock on it, so it is never removed under them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "sandbox-launcher/docker/layer.h"

namespace egret::cli {

struct CacheRecord {
  std::string kind;  // runtime, build or unpacked.
  Path policy;       // Whose it is. Empty for a runtime, which is shared.
  std::string runtime;
  std::string runtime_entry;  // The name of the one that a build began with.
  std::int64_t made = 0;      // Nanoseconds since 1970.
  std::uint64_t size = 0;
  std::string image;  // The id of the image that holds its files, if they are in no tree.
  std::string base_image;
  std::map<std::string, std::string> variables;  // Of an image that was unpacked.
};

// One folder, held. Destroying one that was begun and not finished removes it.
class CacheEntry {
 public:
  CacheEntry(Path folder, Fd hold, std::optional<CacheRecord> record)
      : folder_(std::move(folder)), hold_(std::move(hold)), record_(std::move(record)) {}
  CacheEntry(CacheEntry&&) = default;
  CacheEntry& operator=(CacheEntry&&) = delete;
  ~CacheEntry();  // NOLINT(bugprone-exception-escape): as at its definition.

  std::string name() const { return folder_.filename(); }
  Path tree() const { return folder_ / "tree"; }
  Path scratch() const { return folder_ / "scratch"; }  // Gone once it is finished.
  Path phantoms_file() const { return folder_ / "phantoms"; }
  const CacheRecord& record() const { return record_.value(); }

  // Its image in that engine, which is from now on removed with it.
  Result<sandbox::docker::Layer> claim_layer(const Path& engine_socket) const;

  // Makes it whole, also after a power loss.
  Status finish(CacheRecord record);

  Fd release() && { return std::move(hold_); }

 private:
  Path folder_;
  Fd hold_;
  std::optional<CacheRecord> record_;
};

class Cache {
 public:
  // Makes nothing.
  static Result<Cache> locate();
  const Path& folder() const { return folder_; }

  // For what `key` describes, when it is private to the policy at that path or, with none, shared.
  static std::string slot_for(const Path& policy, std::string_view key);

  Result<std::optional<CacheEntry>> find(const std::string& slot) const;

  // Waits, and says so, until nobody else is making something for the slot.
  Result<Fd> take_turn(const std::string& slot) const;

  // With an empty tree and scratch folder. What others have left unfinished is removed first.
  Result<CacheEntry> begin(const std::string& slot) const;

  // The slot's entries, but for `kept`, no longer count. Those that nobody holds are removed.
  void retire(const std::string& slot, const std::string& kept) const;

  // Notes that this is what the policy now runs with.
  Status note_use(const Path& policy, const CacheEntry& entry) const;

  struct Listed {
    std::string name;
    std::optional<CacheRecord> record;  // None if it is unfinished, retired or damaged.
    std::vector<Path> users;            // The policies whose latest run had it.
    std::int64_t used = 0;              // Seconds since 1970.
    bool is_held = false;
  };
  Result<std::vector<Listed>> list() const;

  // Returns false, and does nothing, if it is held.
  Result<bool> remove(const std::string& name) const;

  // Drops the notes of use that name nothing any more.
  void forget_idle_users() const;

 private:
  explicit Cache(Path folder) : folder_(std::move(folder)) {}

  std::vector<std::string> entry_names(std::string_view slot = {}) const;
  Result<Fd> lock_byte(std::int64_t offset, bool says_so) const;

  Path folder_;
};

}  // namespace egret::cli
