#include "audit/report/destinations.h"

#include <libpsl.h>

#include "base/address.h"
#include "base/randomness.h"

namespace egret::audit::report {

std::string site_of(std::string_view host) {
  const std::string name(host);
  const char* site =
      IpAddress::parse(host) ? nullptr : psl_registrable_domain(psl_builtin(), name.c_str());
  return site != nullptr ? std::string(site) : name;
}

std::string group_of(std::string_view host) {
  const auto parent = parent_of_random_labels(host);
  if (parent.empty()) return std::string(host);
  // Labels between the data and the site may count its chunks.
  const std::string site = site_of(host);
  return "**." + (site.size() < parent.size() ? site : std::string(parent));
}

std::string_view Destinations::name(std::string_view host, bool reached) {
  if (host.empty()) return no_destination;
  if (const auto known = names_.find(host); known != names_.end()) return *known;
  std::string group = group_of(host);
  if (const auto known = names_.find(group); known != names_.end()) return *known;

  Allowance& allowance = allowances_[reached ? 1 : 0];
  const std::string site = site_of(host);
  const auto in_site = allowance.used_by_site.find(site);
  const bool crowded = in_site != allowance.used_by_site.end() && in_site->second >= most_in_a_site;
  if (crowded) {
    group = "**." + site;
    if (const auto known = names_.find(group); known != names_.end()) return *known;
  }
  if (allowance.used >= most) {
    overflowed_ = true;
    return other_destinations;
  }
  ++allowance.used;
  ++allowance.used_by_site[site];
  return *names_.insert(std::move(group)).first;
}

}  // namespace egret::audit::report
