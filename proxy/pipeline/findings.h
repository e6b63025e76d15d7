#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "audit/record.h"

namespace egret::proxy {

class UsageMeter;

// What stages have noticed, each thing once.
struct Findings {
  static constexpr std::size_t max_details =
      32;  // Past it, only the first of each name and action.

  std::vector<std::string> names;
  std::vector<audit::FindingDetail> details;

  // For an outcome. If set, each gives the record of a body, however far that came.
  std::function<audit::BodyRecord()> body_out;
  std::function<audit::BodyRecord()> body_in;
  std::shared_ptr<UsageMeter> usage;
  std::vector<std::string> acts;  // Those of a WebSocket's messages,
  bool is_observed = false;       // and whether only `mode: observe` let one through.

  std::function<void(const audit::FindingDetail&)> note_new;  // If set.

  void add(std::string_view name);
  void add(audit::FindingDetail detail);
};

}  // namespace egret::proxy
