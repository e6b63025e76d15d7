#pragma once

#include <map>
#include <memory>
#include <vector>

#include "audit/event.h"
#include "audit/filter.h"
#include "audit/report/destinations.h"
#include "audit/report/detector.h"
#include "audit/report/report.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit::report {

// Turns events into a Report, in one pass and in bounded memory. Give it the whole baseline, and
// then the window under review, each oldest first.
class Review {
 public:
  Review();

  void learn(const Event& earlier);
  void observe(const Event& event);
  Report finish() &&;

 private:
  std::vector<std::unique_ptr<Detector>> detectors_;
  Destinations destinations_;
  ByName<Traffic> traffic_;
  std::map<std::pair<std::string, std::string>, Traffic> credentials_;
  std::uint64_t unmeasured_ = 0;
  Report report_;
};

// Reviews the events that pass `filter`. The baseline is what the same agents did with the same
// hosts before the first of them, in any run.
Result<Report> review_log(const Path& state_folder, const Filter& filter);

}  // namespace egret::audit::report
