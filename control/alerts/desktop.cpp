#include "control/alerts/desktop.h"

#include <fcntl.h>

#include <algorithm>
#include <tuple>

#include "base/environment.h"
#include "base/thread.h"

namespace egret::control {

void ring_bell() {
  const auto terminal = open_file("/dev/tty", O_WRONLY | O_NOCTTY | O_NONBLOCK);
  if (terminal) std::ignore = ::write(terminal->get(), "\a", 1);
}

std::string without_markup(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    plain += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return plain;
}

Desktop::~Desktop() {
  ending_.request_stop();
  if (thread_.joinable()) thread_.join();
}

// It is run as a credential's command is, so it is never one that an agent has left on PATH.
void Desktop::notify(std::string_view title, std::string_view text) {
  const bool has_desktop =
      variable("DBUS_SESSION_BUS_ADDRESS") || variable("DISPLAY") || variable("WAYLAND_DISPLAY");
  if (!has_desktop || is_busy_.exchange(true)) return;
  if (thread_.joinable()) thread_.join();

  std::string body;
  for (const char c : without_markup(text)) body.append(c == '\\' ? 2 : 1, c);  // It reads escapes.
  vault::Source command{vault::Source::Kind::command,
                        "notify-send",
                        {"notify-send", "--app-name=egret", "--", std::string(title), body}};
  command.timeout = std::chrono::seconds(5);
  thread_ = thread_without_signals([this, command = std::move(command)] {
    std::ignore =
        vault::run_source_command(command, {.reach = reach_, .ending = ending_.get_token()});
    is_busy_ = false;
  });
}

}  // namespace egret::control
