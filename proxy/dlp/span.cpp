#include "proxy/dlp/span.h"

#include "base/text.h"

namespace egret::proxy {

bool starts_word(std::string_view text, std::size_t at) {
  const auto has = [&](std::size_t back, std::string_view mark) {
    return at >= back && text.substr(at - back).starts_with(mark);
  };
  const char before = at == 0 ? ' ' : text[at - 1];
  return !(is_alnum(before) || before == '_' || before == '-') || has(2, "\\") || has(3, "%") ||
         has(6, "\\u");
}

}  // namespace egret::proxy
