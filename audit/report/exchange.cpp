#include "audit/report/exchange.h"

#include <algorithm>
#include <array>

#include "audit/time_range.h"
#include "base/randomness.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

std::optional<Exchange::Kind> kind_named(std::string_view event) {
  using enum Exchange::Kind;
  if (event == "request") return request;
  if (event == "connect") return connection;
  if (event == "dns") return lookup;
  if (event == "suppressed") return suppressed;
  if (event == "finding") return finding;
  if (event == "log_gap") return gap;
  return std::nullopt;
}

// Held to a terabyte, so that one absurd record cannot wrap a sum.
std::uint64_t amount_in(const Event& event, std::string_view name) {
  return static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(event.number(name).value_or(0), 0, std::int64_t{1} << 40));
}

bool is_model_path(std::string_view path) {
  static constexpr std::array<std::string_view, 12> endings = {
      "/v1/messages", "/count_tokens",    "/completions",           "/responses",
      "/embeddings",  ":generateContent", ":streamGenerateContent", ":countTokens",
      "/invoke",      "/converse",        "/converse-stream",       "/invoke-with-response-stream"};
  return std::ranges::any_of(endings, [path](auto ending) { return path.ends_with(ending); });
}

// A segment that numbers or identifies one thing becomes `*`. A version, such as `v1`, stays.
std::string_view shape_of(std::string_view segment) {
  const bool numbered =
      std::ranges::any_of(segment, is_digit) && !(segment.size() <= 8 && segment.starts_with('v'));
  return numbered || segment.size() > 32 || random_length(segment) > 0 ? "*" : segment;
}

}  // namespace

std::optional<Exchange> Exchange::of(const Event& event) {
  // A local server's message goes to no host, so only its findings count.
  const bool is_local = event.text("event") == "mcp" && !event.texts("findings").empty();
  const auto kind = is_local ? Kind::finding : kind_named(event.text("event"));
  // Refused commands that were only counted are no traffic either.
  if (!kind || event.text("reason") == "command") return std::nullopt;
  const auto time = parse_time(event.text("time"), {});
  if (!time) return std::nullopt;

  constexpr std::size_t longest_name = 255;
  const auto decision = event.text("decision");
  Exchange exchange{
      .event = &event,
      .kind = *kind,
      .time = time->first,
      .allowed = decision == "allow",
      .denied = decision == "deny" || (kind == Kind::suppressed && event.text("reason") != "dns"),
      .run = event.text("run").substr(0, longest_name),
      .host = event.text("host"),
      .method = event.text("method").substr(0, 32),
      .path = event.text("path"),
      .query = event.text("query"),
      .reason = event.text("reason").substr(0, 64),
      .preset = event.text("preset"),
      .credentials = event.texts("credentials"),
      .status = event.number("status").value_or(0),
      .bytes_out = amount_in(event, "bytes_out"),
      .bytes_in = amount_in(event, "bytes_in")};
  if (exchange.host.size() > longest_name) {
    exchange.host.remove_prefix(exchange.host.size() - longest_name);
  }
  exchange.destination = exchange.host;
  if (kind == Kind::suppressed) exchange.count = amount_in(event, "count");
  if (kind == Kind::gap) exchange.count = amount_in(event, "dropped");
  return exchange;
}

bool Exchange::succeeded() const {
  return allowed && (is_request() ? status > 0 && status < 400 : bytes_out + bytes_in > 0);
}

bool Exchange::writes() const {
  return is_request() && method != "GET" && method != "HEAD" && method != "OPTIONS";
}

bool Exchange::is_routine() const {
  if (!is_request() || !allowed) return false;
  if (!preset.empty()) return writes() || bytes_out == 0;
  if (path.ends_with("/git-upload-pack")) return bytes_out <= bytes_in;
  return method == "POST" && !credentials.empty() && is_model_path(path);
}

std::string Exchange::route() const {
  const auto rest = path.substr(path.starts_with('/') ? 1 : 0);
  const auto first = rest.find('/');
  std::string text(method);
  text.append(" /").append(shape_of(rest.substr(0, first)));
  if (first == std::string_view::npos) return text;
  const auto last = rest.rfind('/');
  return text.append(first == last ? "/" : "/**/").append(shape_of(rest.substr(last + 1)));
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  static constexpr std::array units = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.{}f} {}", size, size < 10 ? 1 : 0, units.at(unit));
}

}  // namespace egret::audit::report
