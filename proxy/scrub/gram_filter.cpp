#include "proxy/scrub/gram_filter.h"

#include <algorithm>
#include <bit>

#include "base/crypto.h"

namespace egret::proxy {

GramFilter::GramFilter(std::size_t room)
    : cells_(std::bit_ceil(std::max<std::size_t>(room, 1024))), mask_(cells_.size() - 1) {
  fill_random({reinterpret_cast<char*>(&multiplier_), sizeof multiplier_});
  multiplier_ |= 1U;
}

}  // namespace egret::proxy
