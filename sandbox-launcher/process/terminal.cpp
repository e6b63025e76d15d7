#include "sandbox-launcher/process/terminal.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstring>

namespace egret::sandbox {
namespace {

using TerminalChunk = std::array<char, std::size_t{16} * 1024>;
// More than a terminal holds, so that flush() ends even if something inside writes on.
constexpr int max_flushed_chunks = 64;

bool is_terminal_stream(int stream) { return is_inherited(stream) && ::isatty(stream) != 0; }

// Another program may have made the terminal non-blocking. What cannot be shown is dropped.
void write_to_screen(int screen, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(screen, bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) return;
    pollfd room{screen, POLLOUT, 0};
    if (count < 0) ::poll(&room, 1, -1);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

}  // namespace

bool is_inherited(int stream) { return ::fcntl(stream, F_GETFD) == 0; }

Terminal::Terminal() : controlling_(::open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC)) {
  keyboard_ = is_terminal_stream(STDIN_FILENO) ? STDIN_FILENO : controlling_.get();
  screen_ = controlling_ ? controlling_.get() : keyboard_;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (is_terminal_stream(stream)) screen_ = stream;
  }
  in_pipeline_ = keyboard_ != STDIN_FILENO || screen_ != STDOUT_FILENO;
  wanted_ = !in_pipeline_;
}

bool Terminal::controls_job() const { return ::tcgetpgrp(screen_) >= 0; }

bool Terminal::in_foreground() const {
  const pid_t group = ::tcgetpgrp(keyboard_);
  return group < 0 || group == ::getpgrp();
}

Result<TerminalModes> Terminal::modes_for_inner() const {
  // Others in a pipeline write to the outer terminal too, so there it keeps the job of ending
  // lines.
  TerminalModes inner{.leaves_output_alone = in_pipeline_};
  if (::tcgetattr(screen_, &inner.modes) != 0)
    return system_error("cannot read the terminal's modes");
  // In the background, or beside a pager, the modes are another program's.
  inner.keeps_defaults = !in_foreground() || (in_pipeline_ && (inner.modes.c_lflag & ICANON) == 0);
  return inner;
}

void Terminal::update() {
  if (!master_) return;
  if (keyboard_ < 0 || !in_foreground()) return forget_modes();
  if (!wanted_) notice_unread_line();
  if (!wanted_ || raw_) return;

  termios modes{};
  if (::tcgetattr(keyboard_, &modes) != 0) return;
  if (!modes_before_) modes_before_ = modes;
  ::cfmakeraw(&modes);
  if (in_pipeline_) modes.c_oflag = modes_before_->c_oflag;
  raw_ = ::tcsetattr(keyboard_, TCSANOW, &modes) == 0;
}

void Terminal::release() {
  if (modes_before_ && in_foreground()) ::tcsetattr(keyboard_, TCSANOW, &*modes_before_);
  modes_before_.reset();
  raw_ = false;
}

std::optional<winsize> Terminal::new_size() {
  winsize now{};
  if (!master_ || ::ioctl(screen_, TIOCGWINSZ, &now) != 0) return std::nullopt;
  if (size_ && std::memcmp(&now, &*size_, sizeof now) == 0) return std::nullopt;
  return size_ = now;
}

// A command that polls before it reads never shows that it wants input. A typed line that nobody
// else takes is for it.
void Terminal::notice_unread_line() {
  pollfd line{keyboard_, POLLIN, 0};
  termios modes{};
  if ((keyboard_ != STDIN_FILENO && !silent_reads_) || ::poll(&line, 1, 0) <= 0 ||
      ::tcgetattr(keyboard_, &modes) != 0 || (modes.c_lflag & ICANON) == 0) {
    return line_waiting_since_.reset();
  }
  const auto now = std::chrono::steady_clock::now();
  if (!line_waiting_since_) line_waiting_since_ = now;
  wanted_ = now - *line_waiting_since_ >= std::chrono::milliseconds(interval_ms);
}

std::array<pollfd, 2> Terminal::waits() const {
  const auto inner_events = static_cast<short>(keys_.empty() ? POLLIN : POLLIN | POLLOUT);
  return {{{raw_ && keys_.empty() ? keyboard_ : -1, POLLIN, 0}, {master_.get(), inner_events, 0}}};
}

bool Terminal::relay(const pollfd& keyboard, const pollfd& inner) {
  if (inner.revents != 0 && !show_output() && (inner.revents & POLLHUP) != 0) master_.reset();
  if (keyboard.revents != 0 && !read_keys()) {
    master_.reset();  // Reads inside now end, as they would on the operator's terminal.
    raw_ = false;
    return false;
  }
  if (!master_) raw_ = false;
  if (!keys_.empty()) {
    ssize_t count = ::send(master_.get(), keys_.data(), keys_.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == ENOTSOCK) count = ::write(master_.get(), keys_.data(), keys_.size());
    if (count > 0) keys_.erase(0, static_cast<std::size_t>(count));
  }
  return true;
}

bool Terminal::read_keys() {
  TerminalChunk chunk;
  const ssize_t count = ::read(keyboard_, chunk.data(), chunk.size());
  if (count < 0) return errno == EAGAIN || errno == EINTR || !in_foreground();
  keys_.assign(chunk.data(), static_cast<std::size_t>(count));
  if (modes_before_) {
    relayed_interrupt_ =
        keys_.find(static_cast<char>(modes_before_->c_cc[VINTR])) != std::string::npos;
  }
  return count > 0;
}

bool Terminal::show_output() {
  TerminalChunk chunk;
  const ssize_t count = ::read(master_.get(), chunk.data(), chunk.size());
  if (count > 0) write_to_screen(screen_, {chunk.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

void Terminal::flush() {
  for (int chunks = 0; master_ && chunks < max_flushed_chunks && show_output();) ++chunks;
}

}  // namespace egret::sandbox
