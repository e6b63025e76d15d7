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

bool FileWatch::has_settled_anew(const std::vector<Path>& files) {
  std::string now;
  for (const Path& file : files) now += stamp_of(file);
  const bool changed = now != seen_;
  seen_ = std::move(now);
  return std::exchange(unsettled_, changed) && !changed;
}

}  // namespace egret::cli
