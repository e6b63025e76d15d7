#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"

namespace egret::http {

// Whether some servers take a header of this name for the request's method. CGI and its heirs
// cannot tell `_` from `-` in a header's name.
inline bool overrides_method(std::string_view name) {
  if (!istarts_with(name, "x") || !contains(to_lower(name), "method")) return false;
  std::string plain = to_lower(name);
  std::replace(plain.begin(), plain.end(), '_', '-');
  return plain == "x-http-method-override" || plain == "x-http-method" ||
         plain == "x-method-override";
}

}  // namespace egret::http
