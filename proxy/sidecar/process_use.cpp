#include "proxy/sidecar/process_use.h"

#include <dirent.h>
#include <unistd.h>

#include <fstream>

#include "base/handle.h"

namespace egret::proxy {

std::optional<ProcessUse> read_process_use() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages)) return std::nullopt;
  const Handle<DIR, ::closedir> folder(::opendir("/proc/self/fd"));
  if (!folder) return std::nullopt;
  std::size_t entries = 0;
  while (::readdir(folder.get()) != nullptr) ++entries;
  constexpr std::size_t dots_and_folder = 3;
  return ProcessUse{resident_pages * static_cast<std::size_t>(::getpagesize()),
                    entries - dots_and_folder};
}

}  // namespace egret::proxy
