#pragma once

#include <sys/stat.h>

#include <thread>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace egret::sandbox::docker {

// Stands pipes in for egret's standard streams. gVisor makes a descriptor that it is given
// non-blocking for all who share it, and writes to a file from the start whatever its offset.
class Carriers {
 public:
  // A pipe is opened afresh. Anything else is copied to or from a new pipe, by a thread.
  Result<Fd> carry(int stream);

  // Waits until all is copied. Nothing may hold what carry() returned any more.
  void finish();

 private:
  Fd output_;  // The command's end for stdout, which stderr shares if it is the same file.
  struct stat output_file_ {};
  std::vector<std::jthread> threads_;
};

}  // namespace egret::sandbox::docker
