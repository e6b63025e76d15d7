#include "audit/settings.h"

#include "base/byte_size.h"

namespace egret::audit {

Result<Settings> Settings::read(const config::Node& node) {
  EGRET_TRY(node.expect_keys({"sync", "rotate"}));
  Settings settings;
  if (const auto sync = node["sync"]; sync.present()) {
    EGRET_ASSIGN(const auto word, sync.one_of({"batch", "always"}));
    settings.sync = word == "always" ? Sync::always : Sync::batch;
  }
  if (const auto rotate = node["rotate"]; rotate.present()) {
    EGRET_ASSIGN(const auto typed, rotate.text());
    const auto size = parse_byte_size(typed);
    if (!size) return rotate.error(size.error().message);
    if (*size < 65536) return rotate.error("rotate must be at least 64KiB");
    settings.rotate = *size;
  }
  return settings;
}

}  // namespace egret::audit
