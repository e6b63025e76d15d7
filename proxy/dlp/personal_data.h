// Card numbers, IBANs, national ids and email addresses, with their check digits where they have
// any.
#pragma once

#include "proxy/dlp/span.h"

namespace egret::proxy {

Spans find_personal_data(std::string_view text);

std::vector<std::string_view> kinds_of_personal_data();

}  // namespace egret::proxy
