#include "proxy/stage/carrier.h"

#include "base/encoding.h"
#include "base/text.h"

namespace egret::proxy {

Carrier::Carrier(std::string_view value) : value_(value) {
  constexpr std::string_view scheme = "basic ";
  if (!istarts_with(value, scheme)) return;
  const std::string_view encoded = trim(value.substr(scheme.size()));
  decoded_ = from_base64(encoded);
  // Some clients put a bare token after `Basic`, which may happen to be valid base64.
  if (decoded_ && !contains(*decoded_, ":")) decoded_.reset();
  prefix_ = value.substr(0, value.size() - encoded.size());
}

Secret Carrier::wrap(Secret text) const {
  if (!decoded_) return text;
  Secret value(prefix_);
  value.append(to_base64(text).reveal());
  return value;
}

}  // namespace egret::proxy
