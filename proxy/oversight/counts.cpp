#include "proxy/oversight/counts.h"

#include <fcntl.h>
#include <sys/file.h>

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

Counts::Counts(const Path& state_folder, std::string_view agent, bool keeps_all)
    : folder_(limits_folder(state_folder, agent)), keeps_all_(keeps_all) {}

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
  if (!has_period && !keeps_all_) {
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
