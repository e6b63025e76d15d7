#include "proxy/pipeline/meter.h"

#include <algorithm>

namespace egret::proxy {
namespace {

void add_one(Meter::Counts& counts, std::string_view key) {
  auto entry = counts.find(key);
  if (entry == counts.end()) entry = counts.emplace(key, 0).first;
  ++entry->second;
}

}  // namespace

void Meter::count(const audit::RequestRecord& request) {
  if (request.allowed) ++allowed;
  if (!request.allowed) add_one(denied, request.reason);
  for (const std::string& name : request.credentials) add_one(credentials, name);
  for (const std::string& name : request.findings) add_one(findings, name);
}

void Meter::count(const audit::OutcomeRecord& outcome) {
  ++outcomes.at(static_cast<std::size_t>(outcome.outcome));
  for (const std::string& name : outcome.findings) add_one(findings, name);
  bytes_out += outcome.bytes_out;
  bytes_in += outcome.bytes_in;
  const auto* bound = std::ranges::lower_bound(duration_bounds_ms, outcome.duration_ms);
  ++durations.at(static_cast<std::size_t>(bound - duration_bounds_ms.begin()));
  total_duration_ms += outcome.duration_ms;
}

void Meter::count_refused(std::string_view reason) { add_one(refused, reason); }

}  // namespace egret::proxy
