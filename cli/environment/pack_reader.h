// Reading a pack, every byte of which may be hostile.
#pragma once

#include "cli/environment/inputs.h"
#include "cli/environment/manifest.h"

namespace egret::cli {

class PackReader {
 public:
  // Reads and checks all but the environment.
  static Result<PackReader> open(const Path& archive);

  const Manifest& manifest() const { return manifest_; }
  const ProjectFiles& files() const { return files_; }

  // Call one of these, once. Each checks the rest of the archive. An entry is written only once it
  // is known to stay inside, but what was written can be believed only if they succeed.
  Status check_environment();
  Status extract_tree(const Path& empty_folder);
  Status extract_image(const Fd& plain_tar);

 private:
  // Takes an entry, and returns what is to take its bytes.
  using Taker = std::function<Result<ByteSink>(const TarEntry&)>;

  PackReader(std::string name, TarReader tar) : name_(std::move(name)), tar_(std::move(tar)) {}

  Status read_front(std::uint64_t archive_size);
  Status read_entries(const Taker& take);
  Status with_verdict(const Status& status) const;

  std::string name_;
  TarReader tar_;
  Manifest manifest_;
  ProjectFiles files_;
};

}  // namespace egret::cli
