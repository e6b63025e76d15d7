#include "policy/limits.h"

#include <algorithm>
#include <cmath>

#include "base/byte_size.h"
#include "base/duration.h"
#include "base/text.h"

namespace egret::policy {
namespace {

constexpr double largest_amount = 1e18;

std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, value, std::chars_format::fixed);
  if (failure != std::errc{} || stop != end || !std::isfinite(value) || text.starts_with('-'))
    return std::nullopt;
  return value;
}

// Only in threes, since a comma may be someone's decimal point.
std::string without_digit_groups(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto rest = text.substr(i + 1);
    const bool divides = i > 0 && contains(",_ ", text.substr(i, 1)) &&
                         std::min(rest.find_first_not_of("0123456789"), rest.size()) == 3;
    if (!divides) plain += text[i];
  }
  return plain;
}

std::optional<double> parse_money(std::string_view text) {
  for (const std::string_view sign : {"$", "€", "£"}) {
    if (text.starts_with(sign)) text.remove_prefix(sign.size());
  }
  return parse_decimal(trim(text));
}

// `500`, `50,000`, `50k` or `1.5M`.
Result<std::uint64_t> parse_count(std::string_view typed) {
  std::string text = to_lower(without_digit_groups(typed));
  const double scale = text.ends_with('k') ? 1e3 : text.ends_with('m') ? 1e6 : 1;
  if (scale > 1) text.pop_back();
  const auto value = parse_decimal(trim(text));
  if (!value || (scale == 1 && contains(text, ".")) || *value * scale > largest_amount) {
    return error("\"{}\" is not a count; write one like 500, 50k or 2M", printable(typed));
  }
  return static_cast<std::uint64_t>(std::round(*value * scale));
}

Result<std::uint64_t> parse_amount(std::string_view typed, Measure measure) {
  if (measure == Measure::upload) return parse_byte_size(typed);
  if (measure != Measure::cost) return parse_count(typed);
  const auto value = parse_money(typed);
  if (!value || *value * cost_scale > largest_amount) {
    return error("\"{}\" is not a sum; write one like 5 or 0.50", printable(typed));
  }
  return static_cast<std::uint64_t>(std::round(*value * cost_scale));
}

Result<std::chrono::seconds> parse_period(std::string_view typed) {
  constexpr auto words =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"s sec second", "1s"},
                                                                    {"m min minute", "1m"},
                                                                    {"h hr hour", "1h"},
                                                                    {"d day", "1d"},
                                                                    {"w week", "1w"},
                                                                    {"month", "30d"}});
  std::string length = to_lower(typed);
  for (const auto& [spellings, meaning] : words) {
    if (std::ranges::count(split(spellings, ' '), length) > 0) length = meaning;
  }
  const auto period = parse_duration(length);
  if (period && period->count() > 0) return *period;
  return error("\"{}\" is not a period; write s, min, hour, day, week, month, or one like 10m",
               printable(typed));
}

template <typename Parse>
Result<Cap> read_cap(const config::Node& node, std::uint64_t least, Parse parse) {
  EGRET_ASSIGN(const std::string text, node.text());
  Cap cap{.text = std::string(trim(text))};
  const Result<std::uint64_t> amount = parse(cap.text);
  if (!amount) return node.error(amount.error().message);
  if (*amount < least) return node.error("this would allow nothing; for no limit, remove the key");
  cap.amount = *amount;
  return cap;
}

Result<std::uint64_t> parse_seconds(std::string_view typed) {
  EGRET_ASSIGN(const auto length, parse_duration(typed));
  return static_cast<std::uint64_t>(length.count());
}

Status read_machine_limits(const config::Node& node, Limits& limits) {
  if (const auto duration = node["max_duration"]; !duration.is_blank()) {
    EGRET_ASSIGN(limits.duration, read_cap(duration, 1, parse_seconds));
  }
  if (const auto memory = node["max_memory"]; !memory.is_blank()) {
    EGRET_ASSIGN(limits.memory, read_cap(memory, 1, parse_byte_size));
    if (limits.memory->amount < Limits::least_memory)
      return memory.error(
          fmt::format("max_memory must be at least {}MiB", Limits::least_memory >> 20));
  }
  if (const auto pids = node["max_pids"]; !pids.is_blank()) {
    EGRET_ASSIGN(limits.pids, read_cap(pids, 1, parse_count));
    if (limits.pids->amount < Limits::least_pids)
      return pids.error(
          fmt::format("max_pids counts threads too, and must be at least {}", Limits::least_pids));
  }
  return {};
}

Result<double> read_unit_price(const config::Node& node, std::optional<double> usual = {}) {
  if (usual && node.is_blank()) return *usual;
  EGRET_ASSIGN(const std::string text, node.text());
  const auto price = parse_money(trim(text));
  if (!price || *price > 1e9)
    return node.error("write the price of a million tokens, like 3 or 0.15");
  return *price;
}

Result<Price> read_price(const config::Entry& entry) {
  const config::Node& node = entry.value;
  EGRET_TRY(node.expect_keys({"input", "output", "cache_read", "cache_write"}));
  Price price{.model = to_lower(entry.name)};
  EGRET_ASSIGN(price.input, read_unit_price(node["input"]));
  EGRET_ASSIGN(price.output, read_unit_price(node["output"]));
  EGRET_ASSIGN(price.cache_read, read_unit_price(node["cache_read"], price.input));
  EGRET_ASSIGN(price.cache_write, read_unit_price(node["cache_write"], price.input));
  return price;
}

}  // namespace

std::string amount_text(Measure measure, std::uint64_t amount) {
  if (measure == Measure::upload) return byte_size_text(amount);
  if (measure != Measure::cost) return std::to_string(amount);
  const double sum = static_cast<double>(amount) / cost_scale;
  return fmt::format("{:.{}f}", sum, sum > 0 && sum < 0.1 ? 4 : 2);
}

Result<Cap> Cap::read(const config::Node& node, Measure measure) {
  std::chrono::seconds length{0};
  const auto parse = [&](std::string_view typed) -> Result<std::uint64_t> {
    for (const std::string_view divider : {"/", " per "}) {
      const std::size_t at = typed.find(divider);
      if (at == std::string_view::npos) continue;
      EGRET_ASSIGN(length, parse_period(trim(typed.substr(at + divider.size()))));
      return parse_amount(trim(typed.substr(0, at)), measure);
    }
    return parse_amount(typed, measure);
  };
  EGRET_ASSIGN(Cap cap, read_cap(node, measure == Measure::upload ? 0 : 1, parse));
  cap.period = length;
  return cap;
}

std::uint64_t Price::cost_of(const Tokens& tokens) const {
  const auto times = [](std::uint64_t count, double price) {
    return static_cast<double>(count) * price;
  };
  const double millionths = times(tokens.input, input) + times(tokens.cache_read, cache_read) +
                            times(tokens.cache_write, cache_write) + times(tokens.output, output);
  return static_cast<std::uint64_t>(
      std::min(std::round(millionths * (cost_scale / 1e6)), largest_amount));
}

bool Limits::has_caps() const {
  return std::ranges::any_of(caps, [](const auto& some) { return !some.empty(); });
}

// Neither of 50 in all and 500 a day is the stricter, so both are counted.
void Limits::narrow_to(const Limits& base) {
  for (const Measure measure : measures) {
    std::vector<Cap>& own = caps.at(static_cast<std::size_t>(measure));
    for (const Cap& cap : base.caps_on(measure)) {
      const auto rival = std::ranges::find(own, cap.period, &Cap::period);
      if (rival == own.end()) {
        own.push_back(cap);
      } else if (cap.amount < rival->amount) {
        *rival = cap;
      }
    }
  }
  for (const auto kind : {&Limits::duration, &Limits::memory, &Limits::pids}) {
    const std::optional<Cap>& cap = base.*kind;
    std::optional<Cap>& own = this->*kind;
    if (cap && (!own || cap->amount < own->amount)) own = cap;
  }
  if (!base.prices.empty()) prices = base.prices;
  kills = kills || base.kills;
}

const Price* Limits::price_of(std::string_view model) const {
  const std::string name = to_lower(model);
  const Price* best = nullptr;
  for (const Price& price : prices) {
    if (price.model == name) return &price;
    if (glob_matches(price.model, name) &&
        (best == nullptr || price.model.size() > best->model.size()))
      best = &price;
  }
  return best;
}

Price Limits::highest_price() const {
  Price highest;
  for (const Price& price : prices) {
    for (const auto kind : {&Price::input, &Price::cache_read, &Price::cache_write, &Price::output})
      highest.*kind = std::max(highest.*kind, price.*kind);
  }
  return highest;
}

Result<Limits> Limits::read(const config::Node& node) {
  EGRET_TRY(node.expect_keys({"max_duration", "max_requests", "max_upload", "max_tokens",
                              "max_cost", "max_memory", "max_pids", "prices", "on_limit"}));
  Limits limits;
  for (const Measure measure : measures) {
    const config::Node value = node[name_of(measure)];
    if (value.is_blank()) continue;
    EGRET_ASSIGN(Cap cap, Cap::read(value, measure));
    limits.caps.at(static_cast<std::size_t>(measure)).push_back(std::move(cap));
  }
  EGRET_TRY(read_machine_limits(node, limits));
  EGRET_ASSIGN(const auto entries, node["prices"].entries());
  for (const config::Entry& entry : entries) {
    EGRET_ASSIGN(limits.prices.emplace_back(), read_price(entry));
  }
  if (limits.has_cap(Measure::cost) && limits.prices.empty()) {
    return node["max_cost"].error(
        "max_cost needs `prices` beside it, for a million tokens of each model, like "
        "`prices: {claude-sonnet-*: {input: 3, output: 15}}`");
  }
  if (!node["on_limit"].is_blank()) {
    EGRET_ASSIGN(const auto action, node["on_limit"].one_of({"kill", "deny"}));
    limits.kills = action == "kill";
  }
  return limits;
}

}  // namespace egret::policy
