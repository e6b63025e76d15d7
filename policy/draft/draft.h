// The smallest readable `allow` list that covers some logged calls. The agent chose those, so
// nothing in them becomes a wildcard, YAML's syntax or a terminal's.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "policy/draft/item.h"
#include "policy/trial/logged_call.h"

namespace egret::policy {

struct WantedCall {
  LoggedCall call;
  bool was_denied = false;  // For want of a rule.
  std::string preset;       // The one that allowed it, if any.
};

using WantedSink = std::function<void(const WantedCall&)>;

// Gives the same calls each time.
using WantedSource = std::function<Status(const WantedSink&)>;

struct Draft {
  static constexpr std::size_t max_plain_rules = 2'000;

  // Why a call has no rule.
  enum class Gap {
    unread,       // The log lacks what it does, or some of its URL.
    unspeakable,  // No rule can allow it without allowing much more.
    too_many,
  };

  std::vector<DraftItem> items;
  std::size_t covered = 0;
  std::map<Gap, std::size_t> gaps;

  // Presets that open every account of a host, and how many of the calls each would cover.
  std::map<std::string, std::size_t> wide_presets;

  // Each of `offers` is a policy of one preset, with its mirrors. Reads `calls` twice.
  static Result<Draft> of(const WantedSource& calls, std::span<const Policy> offers);

  // A whole policy file.
  std::string yaml() const;
};

}  // namespace egret::policy
