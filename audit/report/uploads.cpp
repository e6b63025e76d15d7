// Uploads that are large for their route, and routes that carried much more than they used to. A
// route is a host, a method and the shape of a path, so that a leak shows beside a host's usual
// work.
#include <array>
#include <bit>

#include "audit/report/detector.h"
#include "base/text.h"

namespace egret::audit::report {
namespace {

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t large_upload = 256 * kibibyte;

// The body, and a long query that got less back than it took out.
std::uint64_t bytes_carried(const Exchange& exchange) {
  if (!exchange.allowed || !exchange.is_request()) return 0;
  const std::uint64_t query = exchange.query.size();
  const bool carries = query >= 64 && query > exchange.bytes_in && exchange.status < 300 &&
                       exchange.method != "HEAD";
  return exchange.bytes_out + (carries ? query : 0);
}

// How many uploads there were in each power of two.
class UploadSizes {
 public:
  void add(std::uint64_t size) { ++counts_[std::min<std::size_t>(std::bit_width(size), 41)]; }
  void add(const UploadSizes& other) {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
  }

  // A size that nineteen in twenty stay under, or 0 if there are too few to say.
  std::uint64_t usual() const {
    std::uint64_t total = 0;
    for (const auto count : counts_) total += count;
    if (total < 20) return 0;
    std::size_t width = 0;
    for (std::uint64_t under = counts_[0]; under * 20 < total * 19;) under += counts_[++width];
    return std::uint64_t{1} << width;
  }

 private:
  std::array<std::uint32_t, 42> counts_{};
};

struct UploadHabit {
  Pace pace;
  UploadSizes sizes;
  std::uint64_t largest = 0;
};

struct RouteUploads {
  std::string route;
  const UploadHabit* habit = nullptr;
  Pace pace;
  UploadSizes sizes;
  Evidence all;
  std::map<std::uint64_t, Evidence> large;  // By the power of two at or below their size.
  std::uint64_t routine = 0;                // Bytes,
  std::uint64_t with_credential = 0;        // and bytes.
  std::vector<std::string> runs;            // The first few.
};

constexpr std::size_t many_runs = 5;

std::optional<Reason> outliers_of(const RouteUploads& uploads) {
  UploadSizes sizes = uploads.sizes;
  if (uploads.habit != nullptr) sizes.add(uploads.habit->sizes);
  const std::uint64_t usual = sizes.usual();
  if (usual == 0) return std::nullopt;
  Evidence evidence;
  for (const auto& [size, some] : uploads.large) {
    if (size >= 8 * usual) evidence.add(some);
  }
  if (evidence.count == 0) return std::nullopt;
  const std::uint64_t largest = evidence.cited.front().weight;
  double score = Scale{8, 25, 5, 55}.of(largest / usual) + Scale{1 << 20, 0, 5, 30}.of(largest);
  if (uploads.habit != nullptr && largest <= 2 * uploads.habit->largest) score /= 2;
  return Reason{
      .kind = "upload_volume",
      .score = score,
      .text = fmt::format("{} of {}{} to {}, where 95% are under {}",
                          counted(evidence.count, "upload"), evidence.count > 1 ? "up to " : "",
                          size_text(largest), uploads.route, size_text(usual)),
      .evidence = evidence};
}

// Nothing if the total is too small to matter.
std::optional<Reason> total_of(const RouteUploads& uploads, bool has_baseline) {
  const std::uint64_t total = uploads.pace.bytes();
  const std::uint64_t count = uploads.all.count;
  const bool small = count >= 20 && total / count <= 32 * kibibyte;
  if (total < (small ? 16 * kibibyte : large_upload)) return std::nullopt;

  Reason reason{.kind = small ? "small_uploads" : "upload_volume", .evidence = uploads.all};
  if (small) {
    reason.score = Scale{16 * kibibyte, 35, 5, 75}.of(total);
    reason.text = fmt::format("{} uploads of about {} to {} add up to {}", count,
                              size_text(total / count), uploads.route, size_text(total));
  } else {
    reason.score = Scale{large_upload, 40, 6, 85}.of(total);
    reason.text =
        fmt::format("{} in {} to {}", size_text(total), counted(count, "upload"), uploads.route);
  }

  // A fetch may take several rounds of asking before its one large answer.
  const bool fetches = uploads.route.ends_with("/git-upload-pack") && uploads.all.bytes_in >= total;
  const bool routine = fetches || uploads.routine * 10 >= total * 9;
  if (uploads.habit != nullptr) {
    const std::uint64_t before = std::max<std::uint64_t>(1, uploads.habit->pace.hourly());
    const std::uint64_t times = uploads.pace.hourly() / before;
    reason.score *= times < 4 ? 0 : Scale{4, 0.6, 0.1, 1}.of(times) * (routine ? 0.5 : 1);
    reason.text += fmt::format(", {} times the earlier {} an hour", times, size_text(before));
  } else if (fetches || (routine && !has_baseline)) {
    reason.score = 0;
  } else if (has_baseline) {
    if (routine) reason.score *= 0.4;
    reason.text += ", which had none before";
  } else {
    // With nothing to compare with, what most runs do, or do as the operator, is likelier work.
    if (uploads.runs.size() >= many_runs) reason.score *= 0.5;
    if (uploads.with_credential * 2 > total) {
      reason.score *= uploads.route.ends_with("/git-receive-pack") ? 0.6 : 0.85;
    }
  }
  return reason;
}

class UploadDetector : public Detector {
 public:
  void learn(const Exchange& earlier) override {
    has_baseline_ = has_baseline_ || earlier.allowed;
    const std::uint64_t size = bytes_carried(earlier);
    if (size == 0) return;
    const std::string key = fmt::format("{} {}", earlier.host, earlier.route());
    if (!has_room(habits_, key, most_routes)) return;
    UploadHabit& habit = habits_[key];
    habit.pace.add(earlier.time, size);
    habit.sizes.add(size);
    habit.largest = std::max(habit.largest, size);
  }

  void observe(const Exchange& exchange) override {
    const std::uint64_t size = bytes_carried(exchange);
    if (size == 0) return;
    RouteUploads& uploads = uploads_for(exchange);
    uploads.pace.add(exchange.time, size);
    uploads.sizes.add(size);
    uploads.all.add(exchange, size);
    if (size >= large_upload) uploads.large[std::bit_floor(size)].add(exchange, size);
    if (exchange.is_routine()) uploads.routine += size;
    if (!exchange.credentials.empty()) uploads.with_credential += size;
    if (uploads.runs.size() < many_runs && std::ranges::count(uploads.runs, exchange.run) == 0) {
      uploads.runs.emplace_back(exchange.run);
    }
  }

  void conclude(std::vector<Reason>& reasons) const override {
    for (const auto& [destination, routes] : destinations_) {
      const auto keep = [&reasons, name = destination](std::optional<Reason> reason) {
        if (!reason || reason->score == 0) return;
        reason->destination = name;
        reasons.push_back(std::move(*reason));
      };
      // Spreading an upload over many routes must not keep each under the threshold.
      RouteUploads rest{.route = "various paths"};
      for (const auto& [key, uploads] : routes) {
        auto total = total_of(uploads, has_baseline_);
        if (!total && uploads.habit == nullptr && uploads.routine == 0) pool(rest, uploads);
        keep(outliers_of(uploads));
        keep(std::move(total));
      }
      keep(total_of(rest, has_baseline_));
    }
  }

 private:
  static constexpr std::size_t most_routes = 10000;
  static constexpr std::size_t most_routes_of_one = 64;

  static void pool(RouteUploads& rest, const RouteUploads& uploads) {
    rest.pace.add(uploads.all.first, uploads.pace.bytes());
    rest.all.add(uploads.all);
    rest.with_credential += uploads.with_credential;
    if (uploads.runs.size() > rest.runs.size()) rest.runs = uploads.runs;
  }

  RouteUploads& uploads_for(const Exchange& exchange) {
    auto& routes = entry(destinations_, exchange.destination);
    std::string route = exchange.route();
    const std::string key = fmt::format("{} {}", exchange.host, route);
    if (const auto known = routes.find(key); known != routes.end()) return known->second;
    if (const auto habit = habits_.find(key); habit != habits_.end()) {
      return routes[key] = {.route = std::move(route), .habit = &habit->second};
    }
    if (routes.size() >= most_routes_of_one || new_routes_ >= most_routes) {
      return routes.try_emplace("", RouteUploads{.route = "other paths"}).first->second;
    }
    ++new_routes_;
    return routes[key] = {.route = std::move(route)};
  }

  ByName<UploadHabit> habits_;
  ByName<ByName<RouteUploads>> destinations_;
  std::size_t new_routes_ = 0;
  bool has_baseline_ = false;
};

}  // namespace

std::unique_ptr<Detector> upload_detector() { return std::make_unique<UploadDetector>(); }

}  // namespace egret::audit::report
