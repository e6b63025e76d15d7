#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/destination.h"
#include "base/result.h"

namespace egret::policy {

// A host, or a name in which `*` is one label and `**` is one or more. `**` alone is every host,
// and is the only wildcard that matches an address.
class HostPattern {
 public:
  static Result<HostPattern> parse(std::string_view typed);

  bool matches(const Host& host) const;

  // Whether some host matches both.
  bool overlaps(const HostPattern& other) const;

  const std::string& text() const { return text_; }
  const std::optional<Host>& exact() const { return exact_; }  // If there is no wildcard.

  // The labels after the last wildcard. Every host that matches ends in them.
  std::string_view fixed_suffix() const;

 private:
  std::string text_;
  std::optional<Host> exact_;
  std::string labels_;  // As text_, with each `**` as `*.**`, so that it may match nothing.
};

// The next shorter suffix of a name to look patterns up by. The last is empty.
inline std::string_view without_first_label(std::string_view name) {
  const auto dot = name.find('.');
  return name.substr(dot == std::string_view::npos ? name.size() : dot + 1);
}

}  // namespace egret::policy
