#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "audit/background_sync.h"
#include "audit/disk.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

// The file that a chain is being written to. It is locked for as long as this object lives, which
// is how readers tell a live run from one that crashed.
class ChainFile {
 public:
  // Makes a new file that holds `header`, durably.
  static Result<std::unique_ptr<ChainFile>> create(Disk& disk, const Path& path,
                                                   std::string_view header);

  ChainFile(Disk& disk, Path path, Fd file);

  // Adds all of `lines` or none, and if `durably` waits for the disk. Fails if the file is no
  // longer at its path as it was left, or if an earlier sync failed. The call after such a failure
  // tries a repair: it puts a deleted file back, and writes again what the disk may have lost.
  Status append(std::string_view lines, bool durably);

  std::uint64_t size() const { return size_; }
  bool sync_failed() const { return sync_.failure() != 0; }

 private:
  Status identify();
  Status check_in_place();
  Status check_synced();
  Status put_back();
  Status copy_to(int fd, std::uint64_t from) const;
  Status sync_now(std::uint64_t size);
  Status cut_back();

  Disk& disk_;
  const Path path_;
  const std::string name_;
  const Fd file_;
  BackgroundSync sync_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  std::uint64_t size_ = 0;
  bool torn_ = false;  // Bytes of a failed append may lie past size_.
  bool reported_missing_ = false;
  bool reported_sync_failure_ = false;
};

}  // namespace egret::audit
