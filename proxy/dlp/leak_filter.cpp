#include "proxy/dlp/leak_filter.h"

#include <algorithm>

#include "base/text.h"
#include "proxy/stage/carrier.h"

namespace egret::proxy {
namespace {

using policy::Action;

void blot_out(std::string& text, std::size_t begin, std::size_t end) {
  text.replace(begin, end - begin, end - begin, '*');
}

// Each piece is searched together with the end of the last, so a match may lie across any cut. Text
// waits only if what it may be the start of could not be let through.
class LeakFilter final : public TextFilter {
 public:
  LeakFilter(Screening& screening, std::string_view place, bool only_certain)
      : screening_(screening), place_(place), only_certain_(only_certain) {}

  bool has_changed() const override { return changed_; }

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    if (bytes.empty() && !last) return std::string_view();
    window_.erase(0, spent_);
    const bool alone = window_.empty() && last;
    if (!alone) window_ += bytes;
    const std::string_view text = alone ? bytes : std::string_view(window_);
    std::size_t cut = text.size() - (last ? 0 : screening_.search().uncertain_tail(text));
    std::size_t kept = text.size() - std::min(text.size(), longest_match);

    std::size_t settled = text.size();

    for (Leak& leak : screening_.search().find(text, last)) {
      if (leak.end < searched_ || (only_certain_ && !leak.is_certain())) continue;
      if (!last && leak.end + (text.ends_with('.') ? 1 : 0) >= text.size() && !leak.is_certain() &&
          leak.end - leak.begin <= longest_wait) {
        kept = std::min(kept, leak.begin - std::min<std::size_t>(leak.begin, 8));
        settled = std::min(settled, leak.begin);
        if (leak.action > Action::flag) cut = std::min(cut, leak.begin);
        continue;
      }
      EGRET_TRY(screening_.act_on(leak, text, place_));
      if (leak.action == Action::redact) blots_.emplace_back(leak.begin, leak.end);
    }
    changed_ = changed_ || !blots_.empty();

    cut = std::max(cut, passed_);
    std::string_view passing = text.substr(passed_, cut - passed_);
    spent_ = last ? text.size() : std::min(kept, cut);
    if (!blots_.empty()) passing = redacted(passing);
    passed_ = cut - spent_;
    searched_ = last ? 0 : settled - spent_;
    return passing;
  }

 private:
  static constexpr std::size_t longest_wait = 32768;

  // The window itself stays as it came, or else a leak that overlaps a redacted one would be
  // missed.
  std::string_view redacted(std::string_view passing) {
    const std::size_t cut = passed_ + passing.size();
    redacted_ = passing;
    for (auto& [begin, end] : blots_) {
      blot_out(redacted_, std::clamp(begin, passed_, cut) - passed_,
               std::clamp(end, passed_, cut) - passed_);
      begin = std::max(begin, cut) - spent_;
      end = std::max(end, cut) - spent_;
    }
    std::erase_if(blots_, [](const auto& blot) { return blot.first == blot.second; });
    return redacted_;
  }

  Screening& screening_;
  std::string_view place_;
  bool only_certain_;
  std::string window_;
  std::size_t spent_ = 0;     // How much of it the next call drops. Of the rest:
  std::size_t passed_ = 0;    // how much has been passed on,
  std::size_t searched_ = 0;  // and where the leaks that are yet to be acted on may end.
  std::vector<std::pair<std::size_t, std::size_t>> blots_;  // What is to be redacted as it passes.
  std::string redacted_;
  bool changed_ = false;
};

}  // namespace

std::unique_ptr<TextFilter> Screening::open() {
  return std::make_unique<LeakFilter>(*this, place_, false);
}

std::unique_ptr<TextFilter> Screening::open_for_noise() {
  return std::make_unique<LeakFilter>(*this, place_, true);
}

Status Screening::act_on(Leak leak, std::string_view text, std::string_view place,
                         bool can_redact) {
  if (leak.action == Action::redact && !can_redact) leak.action = Action::deny;
  if (leak.action == Action::ask && !can_ask_) leak.action = Action::deny;
  findings_->add(search_.describe(leak, text, place));
  if (leak.action != Action::deny) return {};
  std::string where(place.substr(0, place.find(':')));
  std::ranges::replace(where, '_', ' ');
  return Error{fmt::format("its {} holds {}", where, describe_leak(leak)), EPERM};
}

// Every leak is noted, though the first may decide.
Result<bool> Screening::screen(std::string& text, std::string_view place, bool can_redact) {
  const auto leaks = search_.find(text);
  Status verdict;
  for (const Leak& leak : leaks) {
    const Status acted = act_on(leak, text, place, can_redact);
    if (verdict) verdict = acted;
  }
  if (!verdict) return verdict.error();
  bool changed = false;
  for (const Leak& leak : leaks) {
    if (leak.action != Action::redact) continue;
    blot_out(text, leak.begin, leak.end);
    changed = true;
  }
  return changed;
}

Status Screening::screen_fields(http::Headers& fields, std::string_view place, bool can_redact) {
  http::Headers screened;
  for (const http::Field field : fields) {
    std::string name(field.name);
    EGRET_TRY(screen(name, place, false));
    const bool is_safe_name = search_.find(name).empty();
    const std::string where =
        is_safe_name ? fmt::format("{}:{}", place, to_lower(name)) : std::string(place);
    std::string value(field.value);
    if (const Carrier carrier(field.value); carrier.is_login()) {
      std::string login(carrier.text());
      EGRET_ASSIGN(const bool changed, screen(login, where, can_redact));
      if (changed) value = carrier.wrap(Secret(login)).reveal();
    }
    // The destination has been decided on, by this one.
    EGRET_TRY(screen(value, where,
                     can_redact && !iequals(name, "host") && !iequals(name, "content-length")));
    screened.add(name, value);
  }
  fields = std::move(screened);
  return {};
}

}  // namespace egret::proxy
