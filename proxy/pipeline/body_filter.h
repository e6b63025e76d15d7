#pragma once

#include <string_view>

#include "base/result.h"

namespace egret::proxy {

// Sees one body, piece by piece, and says what is passed on.
class BodyFilter {
 public:
  virtual ~BodyFilter() = default;

  // What may be passed on now, which is good until the next call and as long as `bytes` is. Nothing
  // is held back past the `last` call. An error cuts the body off.
  virtual Result<std::string_view> pass(std::string_view bytes, bool last) = 0;
};

}  // namespace egret::proxy
