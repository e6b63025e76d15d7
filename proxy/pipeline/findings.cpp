#include "proxy/pipeline/findings.h"

#include <algorithm>

namespace egret::proxy {

void Findings::add(std::string_view name) {
  if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
}

void Findings::add(audit::FindingDetail detail) {
  add(detail.name);
  const auto stands_for_it = [&](const audit::FindingDetail& known) {
    return details.size() < max_details
               ? known == detail
               : known.name == detail.name && known.action == detail.action;
  };
  if (std::ranges::any_of(details, stands_for_it)) return;
  details.push_back(std::move(detail));
  if (note_new) note_new(details.back());
}

}  // namespace egret::proxy
