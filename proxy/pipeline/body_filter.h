#pragma once

#include <string_view>

#include "base/result.h"
#include "http/headers.h"

namespace egret::proxy {

// Sees one body, piece by piece, and says what is passed on.
class BodyFilter {
 public:
  virtual ~BodyFilter() = default;

  // What may be passed on now, which is good until the next call and as long as `bytes` is. Nothing
  // is held back past the `last` call. An error cuts the body off; with the code EPERM, it is the
  // policy that refuses what is in it, and for an upload, with EDQUOT, one of its limits,
  // and with EACCES, its rules.
  virtual Result<std::string_view> pass(std::string_view bytes, bool last) = 0;

  // The memory that it keeps, beyond a copy of the latest piece.
  virtual std::size_t held() const { return 0; }

  // For an upload that has any, before its last piece.
  virtual Status check_trailers(const http::Headers& /*trailers*/) { return {}; }
};

}  // namespace egret::proxy
