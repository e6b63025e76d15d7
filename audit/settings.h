#pragma once

#include <cstdint>

#include "base/result.h"
#include "config/node.h"

namespace egret::audit {

// The policy's `audit` section.
struct Settings {
  enum class Sync { batch, always };
  Sync sync = Sync::batch;
  std::uint64_t rotate = std::uint64_t{64} << 20;  // The size at which a chain starts a new file.

  static Result<Settings> read(const config::Node& node);
};

}  // namespace egret::audit
