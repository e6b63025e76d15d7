#pragma once

#include "cli/environment/manifest.h"
#include "cli/environment/needs.h"

namespace egret::cli {

// An environment's files as they go into a pack: less logs, keys and the logins of tools.
class PackedEnvironment {
 public:
  // `environment` must outlive the result.
  static Result<PackedEnvironment> open(const Cache& cache, const Environment& environment);

  // Writes them all. With no writer, it only sums them up, and warns of what it leaves out.
  // A phantom in any other file is an error.
  Result<Contents> pass(TarWriter* writer) const;

 private:
  Path tree_;
  Fd image_files_;  // A plain tar with no name, if they are an image's.
  std::vector<std::string> phantoms_;
};

}  // namespace egret::cli
