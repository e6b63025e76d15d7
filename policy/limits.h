// The policy's `limits` section: how much an agent may use. Counting is the gateway's job.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"

namespace egret::policy {

enum class Measure : std::size_t { requests, upload, tokens, cost };

inline constexpr std::array measures{Measure::requests, Measure::upload, Measure::tokens,
                                     Measure::cost};

// The key that limits it.
constexpr std::string_view name_of(Measure measure) {
  constexpr std::array<std::string_view, 4> names{"max_requests", "max_upload", "max_tokens",
                                                  "max_cost"};
  return names.at(static_cast<std::size_t>(measure));
}

// Cost is counted in billionths of whatever currency the prices are in.
inline constexpr double cost_scale = 1e9;

// `500`, `1.5 MiB` or `0.25`.
std::string amount_text(Measure measure, std::uint64_t amount);

struct Cap {
  std::uint64_t amount = 0;
  std::chrono::seconds period{0};  // In any stretch of time this long. Zero means in all.
  std::string text;                // As it was written.

  std::uint64_t warning_mark() const { return amount - amount / 5; }

  static Result<Cap> read(const config::Node& node, Measure measure);
};

// What a model's reply says it has used. `input` leaves out what was cached.
struct Tokens {
  std::uint64_t input = 0;
  std::uint64_t cache_read = 0;
  std::uint64_t cache_write = 0;
  std::uint64_t output = 0;

  std::uint64_t all_input() const { return input + cache_read + cache_write; }
  std::uint64_t total() const { return all_input() + output; }
  bool operator==(const Tokens&) const = default;
};

// For a million tokens of each kind.
struct Price {
  std::string model;  // `*` stands for any text.
  double input = 0;
  double cache_read = 0;
  double cache_write = 0;
  double output = 0;

  std::uint64_t cost_of(const Tokens& tokens) const;
};

struct Limits {
  static constexpr std::uint64_t least_memory = std::uint64_t{16} << 20;
  static constexpr std::uint64_t least_pids = 8;

  // No two of a measure have one period. Only a base policy gives it more than one.
  std::array<std::vector<Cap>, measures.size()> caps;
  std::optional<Cap> duration;  // In seconds. These three have no period.
  std::optional<Cap> memory;
  std::optional<Cap> pids;
  std::vector<Price> prices;
  bool kills = true;  // `on_limit`

  const std::vector<Cap>& caps_on(Measure measure) const {
    return caps.at(static_cast<std::size_t>(measure));
  }
  bool has_cap(Measure measure) const { return !caps_on(measure).empty(); }
  bool has_caps() const;
  bool counts_tokens() const { return has_cap(Measure::tokens) || has_cap(Measure::cost); }

  // Makes each of `base`'s limits hold too. Its prices, if it has any, take the place of these.
  void narrow_to(const Limits& base);

  // That of the longest name that matches, or null.
  const Price* price_of(std::string_view model) const;
  Price highest_price() const;

  static Result<Limits> read(const config::Node& node);
};

}  // namespace egret::policy
