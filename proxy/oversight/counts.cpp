#include "proxy/oversight/counts.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"

namespace egret::proxy {

Path limits_folder(const Path& state_folder, std::string_view agent) {
  const std::string name = percent_encode(agent);
  const bool fits = name.size() <= 128 && !name.starts_with('.');
  return state_folder / "limits" / (fits ? name : "+" + sha256(agent).hex());
}

Counts::Counts(const Path& state_folder, std::string_view agent, bool keeps_all,
               std::shared_ptr<FleetLink> fleet)
    : folder_(limits_folder(state_folder, agent)),
      keeps_all_(keeps_all),
      fleet_(std::move(fleet)) {}

Result<Counts::Look> Counts::use(std::string_view name, const policy::Cap& cap,
                                 std::uint64_t amount, Use use, Patience patience) {
  if (is_leased(cap)) return use_slice(name, cap, amount, use, patience);
  Look look;
  EGRET_TRY(visit(name, cap, [&](Window& window) {
    look = {window.total(), window.has_room(amount, cap)};
    if (!look.has_room) look.wait = window.wait_for_room(amount, cap);
    const bool counts = use == Use::charge || (use == Use::take && look.has_room);
    if (counts && amount > 0) window.add(amount);
    return counts;
  }));
  return look;
}

Result<Counts::Look> Counts::use_slice(std::string_view name, const policy::Cap& cap,
                                       std::uint64_t amount, Use use, Patience patience) {
  Slice& slice =
      slices_.try_emplace({std::string(name), cap.period}, std::string(name), cap).first->second;
  slice.set_cap(cap);
  drop_lapsed_slices();
  const Slice::Time now = FleetLink::now();
  const Look look{slice.total(), true};
  if (use != Use::charge && !slice.holds(amount)) {
    if (amount > cap.amount) return Look{look.total, false};
    if (slice.is_exhausted(now)) return Look{look.total, false, slice.wait()};
    if (!fleet_->is_reachable()) return error("the fleet's database cannot be reached for a lease");
    if (slice.need(amount)) fleet_->ring();
    if (patience == Patience::waits) return Error{"", awaits_lease};
    if (look.total > cap.amount - amount) return Look{look.total, false, slice.wait()};
  }
  if (use != Use::test && amount > 0 && slice.use(amount, now)) fleet_->ring();
  return look;
}

// The database has counted them as used since then, and lets that leave its window in time.
void Counts::drop_lapsed_slices() {
  const bool is_fresh = fleet_->is_fresh();
  const std::uint64_t term = fleet_->term();
  if (std::exchange(term_, term) == term && is_fresh) return;
  for (auto& entry : slices_) entry.second.drop();
}

std::vector<Slice::Claim> Counts::claims(Slice::Occasion occasion) {
  drop_lapsed_slices();
  std::vector<Slice::Claim> all;
  if (!fleet_->is_fresh() && occasion != Slice::Occasion::leaving) return all;
  for (auto& entry : slices_) {
    if (auto claim = entry.second.claim(occasion, FleetLink::now()))
      all.push_back(std::move(*claim));
  }
  if (has_waiting_slice()) fleet_->wish_to_retry();
  return all;
}

void Counts::take(const Slice::Claim& claim, const Slice::Grant& grant) {
  slices_.at({claim.name, claim.cap.period}).take(claim, grant, FleetLink::now());
}

bool Counts::has_waiting_slice() const {
  return std::ranges::any_of(slices_, [](const auto& entry) { return entry.second.is_waiting(); });
}

// The holder may have been suspended, and a loop must not wait for that.
Result<Fd> Counts::open_locked(const Path& file) const {
  constexpr std::chrono::microseconds pause{100};
  constexpr int most_tries = 2000;
  auto opened = open_file(file, O_RDWR | O_CREAT);
  if (!opened && opened.error().code == ENOENT) {
    EGRET_TRY(make_private_folder(folder_));
    opened = open_file(file, O_RDWR | O_CREAT);
  }
  for (int tries = 1; opened && ::flock(opened->get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK || tries == most_tries)
      return system_error("cannot lock {}", printable(file.native()));
    std::this_thread::sleep_for(pause);
  }
  return opened;
}

Status Counts::visit(std::string_view name, const policy::Cap& cap,
                     const std::function<bool(Window&)>& use) {
  const bool has_period = cap.period.count() > 0;
  if (!is_lasting(cap)) {
    Window& kept = passing_[std::string(name)];
    if (Window window = kept; use(window)) kept = std::move(window);
    return {};
  }
  const Path path =
      folder_ / (has_period ? fmt::format("{}-{}s", name, cap.period.count()) : std::string(name));
  EGRET_ASSIGN(const Fd file, open_locked(path));
  std::array<char, Window::max_text_size> page;
  const ssize_t size = ::pread(file.get(), page.data(), page.size(), 0);
  if (size < 0) return system_error("cannot read {}", printable(path.native()));
  auto window = Window::parse({page.data(), static_cast<std::size_t>(size)});
  if (!window) {
    return error("{} is damaged, or is a newer egret's; remove it to count from zero",
                 printable(path.native()));
  }
  window->advance(Window::now(), cap.period);
  return use(*window) ? write_all(file.get(), window->text(), printable(path.native())) : Status{};
}

}  // namespace egret::proxy
