#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/secret.h"

namespace egret::proxy {

// The text of a header in which a phantom may lie: its value, or the login inside `Basic`.
class Carrier {
 public:
  explicit Carrier(std::string_view value);

  bool is_login() const { return decoded_.has_value(); }
  std::string_view text() const { return decoded_ ? *decoded_ : value_; }

  // The header's value, given a new text().
  Secret wrap(Secret text) const;

 private:
  std::string_view value_;
  std::string_view prefix_;
  std::optional<std::string> decoded_;
};

}  // namespace egret::proxy
