#include "cli/live/file_watch.h"

#include <sys/stat.h>

#include <utility>

namespace egret::cli {
namespace {

// The kernel moves the change time at every write, and no program can move it back.
std::string stamp_of(const Path& file) {
  struct stat info {};
  if (::stat(file.c_str(), &info) != 0) return fmt::format("!{};", errno);
  return fmt::format("{} {} {} {}.{};", info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

}  // namespace

bool FileWatch::is_due(const std::vector<Path>& files, bool retrying) {
  std::string now;
  for (const Path& file : files) now += stamp_of(file);
  still_looks_ = now == seen_ ? still_looks_ + 1 : 0;
  seen_ = std::move(now);
  return still_looks_ == 1 || (retrying && still_looks_ % looks_between_retries == 1);
}

}  // namespace egret::cli
