#include "proxy/codec/login.h"

#include "base/encoding.h"
#include "base/text.h"

namespace egret::proxy {

Login Login::from_header(std::string_view value) {
  constexpr std::string_view scheme = "basic ";
  if (!istarts_with(value, scheme)) return {};
  const std::string pair = from_base64(trim(value.substr(scheme.size()))).value_or("");
  // An agent's name may hold a colon, and its password never does.
  const auto colon = pair.rfind(':');
  if (colon == std::string::npos) return {};
  return {pair.substr(0, colon), pair.substr(colon + 1)};
}

}  // namespace egret::proxy
