#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace egret {

// `4096`, `64KiB`, `10MB`, `1.5GiB`, or `512M`, which is binary as it is to Docker and systemd.
Result<std::uint64_t> parse_byte_size(std::string_view typed);

// `512 B` or `1.5 MiB`.
std::string byte_size_text(std::uint64_t size);

}  // namespace egret
