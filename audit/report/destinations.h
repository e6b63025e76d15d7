#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace egret::audit::report {

inline constexpr std::string_view other_destinations = "(other hosts)";
inline constexpr std::string_view no_destination = "(no host)";

// The domain that someone registered: `example.co.uk` for `a.b.example.co.uk`. An address, or a
// name that has none, is its own.
std::string site_of(std::string_view host);

// The host itself, unless it has labels that look random. Then `**.SITE`, or if the site's own
// label is one of them, `**.` and what follows that.
std::string group_of(std::string_view host);

// Names the destination under which each host is reviewed. There is a bounded number of them, which
// is what bounds the detectors' memory. Past a limit hosts are pooled, never dropped: as `**.SITE`,
// and then as `other_destinations`. Hosts that were reached have limits of their own, so that a
// flood of denials or lookups cannot take their places.
class Destinations {
 public:
  static constexpr std::size_t most = 5000;
  static constexpr std::size_t most_in_a_site = 64;

  // Valid as long as this object is.
  std::string_view name(std::string_view host, bool reached);

  bool overflowed() const { return overflowed_; }

 private:
  struct Allowance {
    std::size_t used = 0;
    std::map<std::string, std::size_t> used_by_site;
  };

  std::set<std::string, std::less<>> names_;
  std::array<Allowance, 2> allowances_;
  bool overflowed_ = false;
};

}  // namespace egret::audit::report
