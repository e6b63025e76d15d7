#pragma once

#include <cstddef>
#include <optional>

namespace egret::proxy {

// The gateway cannot be traced, so not even its own user can count its descriptors from outside.
struct ProcessUse {
  std::size_t resident_bytes = 0;
  std::size_t descriptors = 0;
};

// Nothing if /proc cannot be read.
std::optional<ProcessUse> read_process_use();

}  // namespace egret::proxy
