#include "audit/report/evidence.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace egret::audit::report {
namespace {

constexpr std::size_t longest_citation = 160;

std::string what_of(const Exchange& exchange) {
  if (exchange.is_request()) {
    return fmt::format("{} {}{}{}{}", exchange.method, exchange.host, exchange.path,
                       exchange.query.empty() ? "" : "?", exchange.query);
  }
  if (exchange.kind == Exchange::Kind::connection) {
    return fmt::format("{} {}:{}", exchange.event->text("protocol"), exchange.host,
                       exchange.event->number("port").value_or(0));
  }
  return fmt::format("{}{}{}", exchange.event->text("event"), exchange.host.empty() ? "" : " ",
                     exchange.host);
}

std::string result_of(const Exchange& exchange) {
  if (exchange.denied) return fmt::format("denied: {}", exchange.reason);
  if (!exchange.allowed) return "";
  std::string text = exchange.is_request() && exchange.status != 0
                         ? std::to_string(exchange.status)
                         : clipped(exchange.event->text("outcome"), 16);
  if (exchange.bytes_out > 0) text += fmt::format(", {} out", size_text(exchange.bytes_out));
  return text;
}

void cite(std::vector<Citation>& cited, Citation citation) {
  const auto same = [&](const Citation& c) {
    return c.seq == citation.seq && c.run == citation.run;
  };
  if (std::ranges::any_of(cited, same)) return;
  const auto lighter = [&](const Citation& c) { return c.weight < citation.weight; };
  const auto place = std::ranges::find_if(cited, lighter);
  cited.insert(place, std::move(citation));
  if (cited.size() > Evidence::most_cited) cited.pop_back();
}

struct Traits {
  Time first;
  Time last;
  std::string_view run;
  std::string_view host;
  std::string_view path;
  bool whole_path = false;
};

void keep_common(Evidence& evidence, const Traits& more) {
  if (evidence.cited.empty()) {
    evidence.first = more.first;
    evidence.last = more.last;
    evidence.run = more.run;
    evidence.host = more.host;
    evidence.path = more.path.substr(0, longest_citation);
    evidence.whole_path = more.whole_path;
  }
  evidence.first = std::min(evidence.first, more.first);
  evidence.last = std::max(evidence.last, more.last);
  if (evidence.run != more.run) evidence.run.clear();
  if (evidence.host != more.host) evidence.host.clear();
  if (!more.whole_path) evidence.whole_path = false;
  if (evidence.path == more.path) return;
  evidence.whole_path = false;
  evidence.path.erase(std::ranges::mismatch(evidence.path, more.path).in1, evidence.path.end());
}

}  // namespace

void Evidence::add(const Exchange& exchange, std::uint64_t weight) {
  keep_common(*this,
              {exchange.time, exchange.time, exchange.run, exchange.host, exchange.path, true});
  count += exchange.count;
  bytes_out += exchange.bytes_out;
  bytes_in += exchange.bytes_in;
  if (cited.size() == most_cited && cited.back().weight >= weight) return;
  cite(cited, {.run = std::string(exchange.run),
               .seq = exchange.event->number("seq").value_or(0),
               .time = exchange.time,
               .what = clipped(what_of(exchange), longest_citation),
               .result = result_of(exchange),
               .weight = weight});
}

void Evidence::add(const Evidence& other) {
  if (other.cited.empty()) return;
  keep_common(*this,
              {other.first, other.last, other.run, other.host, other.path, other.whole_path});
  count += other.count;
  bytes_out += other.bytes_out;
  bytes_in += other.bytes_in;
  for (const auto& citation : other.cited) cite(cited, citation);
}

}  // namespace egret::audit::report
