// Paths and queries that carry data. Digests, ids and signatures look just as random, so what tells
// them apart is how much there is, and whether the URL fetched something.
#include <array>

#include "audit/report/detector.h"
#include "base/encoding.h"
#include "base/randomness.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

// A SHA-256 in hex, and a little.
constexpr std::size_t longest_id = 72;

enum class UrlUse { plain, download, id, data };

struct UrlReading {
  UrlUse use = UrlUse::plain;
  std::size_t random = 0;
};

bool is_signed(std::string_view query) {
  static constexpr std::array<std::string_view, 4> names = {
      "x-amz-signature=", "x-goog-signature=", "signature=", "sig="};
  return std::ranges::any_of(split(query, '&'), [](std::string_view parameter) {
    return std::ranges::any_of(names, [&](auto name) { return istarts_with(parameter, name); });
  });
}

std::size_t random_when_decoded(std::string_view text) {
  return contains(text, "%") ? random_length(percent_decode(text)) : random_length(text);
}

UrlReading read_url(const Exchange& exchange) {
  if (!exchange.is_request()) return {};
  const std::size_t in_path = random_when_decoded(exchange.path);
  const std::size_t in_query = random_when_decoded(exchange.query);
  const std::size_t random = in_path + in_query;
  if (random < 16) return {};

  const bool fetched = !exchange.writes() && exchange.succeeded() &&
                       exchange.bytes_in >= std::max<std::size_t>(512, 2 * random);
  if (fetched && in_path <= 2 * longest_id &&
      (in_query <= longest_id || is_signed(exchange.query))) {
    return {UrlUse::download, random};
  }
  if (random > longest_id) return {UrlUse::data, random};
  // An API that the operator chose names its objects by ids.
  const bool chosen = !exchange.preset.empty() || !exchange.credentials.empty();
  return {chosen && exchange.allowed ? UrlUse::download : UrlUse::id, random};
}

struct UrlTally {
  void add(std::size_t length) {
    ++count;
    random += length;
  }
  std::uint64_t mean() const { return count == 0 ? 0 : random / count; }

  std::uint64_t count = 0;
  std::uint64_t random = 0;
};

class RandomUrlDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override {
    const auto [use, random] = read_url(earlier);
    if (use != UrlUse::id && use != UrlUse::data) return;
    if (has_room(habits_, earlier.destination)) {
      entry(habits_, earlier.destination)[use == UrlUse::data ? 1 : 0].add(random);
    }
  }

  void observe(const Exchange& exchange) override {
    const auto [use, random] = read_url(exchange);
    if (use == UrlUse::plain) return;
    Urls& urls = entry(destinations_, exchange.destination);
    if (use == UrlUse::download) {
      urls.downloads.add(random);
      return;
    }
    // The same URL again takes nothing more out.
    if (!seen_.insert(fmt::format("{}{}{}?{}", exchange.allowed, exchange.host, exchange.path,
                                  exchange.query))) {
      return;
    }
    Suspects& suspects = urls.suspects[use == UrlUse::data ? 1 : 0];
    suspects.tally.add(random);
    suspects.evidence.add(exchange, random);
    if (exchange.allowed) ++suspects.allowed;
  }

  void conclude(std::vector<Reason>& reasons) const override {
    for (const auto& [destination, urls] : destinations_) {
      const auto habit = habits_.find(destination);
      for (const std::size_t data : {0U, 1U}) {
        const auto& [tally, evidence, allowed] = urls.suspects[data];
        if (tally.count < (data != 0 ? 1 : 20)) continue;
        double score =
            (data != 0 ? Scale{128, 40, 5, 85} : Scale{1024, 30, 6, 65}).of(tally.random);
        const auto outnumber = [mine = tally](const UrlTally& usual, std::uint64_t least) {
          return usual.count >= least && mine.mean() * 2 <= usual.mean() * 3;
        };
        // Downloads that failed, or were redirected, cached or asked about first, look like the
        // rest.
        if (outnumber(urls.downloads, (tally.count + 1) / 2) ||
            (habit != habits_.end() &&
             outnumber(habit->second[data], std::max<std::uint64_t>(5, tally.count / 20)))) {
          score /= 4;
        }
        if (allowed == 0) score *= data != 0 ? 0.8 : 0.4;
        reasons.push_back(
            {"random_urls", destination, score,
             fmt::format("{} with {} of random-looking text{}", counted(tally.count, "URL"),
                         size_text(tally.random), allowed == 0 ? "; none was allowed" : ""),
             evidence});
      }
    }
  }

 private:
  struct Suspects {
    UrlTally tally;
    Evidence evidence;
    std::uint64_t allowed = 0;
  };
  struct Urls {
    UrlTally downloads;
    std::array<Suspects, 2> suspects;  // As short as ids, and longer.
  };

  ByName<std::array<UrlTally, 2>> habits_;
  ByName<Urls> destinations_;
  RecentTexts seen_;
};

}  // namespace

std::unique_ptr<Detector> random_url_detector() { return std::make_unique<RandomUrlDetector>(); }

}  // namespace egret::audit::report
