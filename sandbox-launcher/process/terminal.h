// Joins the operator's terminal to one inside the sandbox.
//
// The agent never holds the operator's own. With that, it could take the foreground and read what
// is typed to the shell, or signal the other processes of egret's job.
#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace egret::sandbox {

// Whether egret was started with this standard stream. If not, the number may be one of its files.
bool is_inherited(int stream);

// What the inner terminal starts with.
struct TerminalModes {
  termios modes{};
  bool keeps_defaults = false;  // In place of `modes`.
  bool leaves_output_alone = false;
};

class Terminal {
 public:
  // No signal tells of everything that update() looks at.
  static constexpr int interval_ms = 200;

  // Finds the operator's terminal: a standard stream, or else the controlling one.
  Terminal();
  ~Terminal() { release(); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  // Without one, all that follows does nothing.
  bool present() const { return screen_ >= 0; }
  // Whether egret is a job of this terminal's, which a shell can suspend.
  bool controls_job() const;

  Result<TerminalModes> modes_for_inner() const;
  // Takes the master side of the inner terminal, or a socket that leads to it. Neither may block.
  void connect(Fd master) { master_ = std::move(master); }
  // The window's size, the first time and whenever it has changed since.
  std::optional<winsize> new_size();

  // Whether the command gets the keyboard. In a pipeline that waits until it tries to read, since
  // the keys may be meant for a pager.
  bool wanted() const { return wanted_; }
  void want() { wanted_ = true; }
  // For a sandbox that does not tell when the command reads: any line left unread is then its own.
  void expect_silent_reads() { silent_reads_ = true; }

  // Makes the terminal raw if it is wanted and egret is in the
  // foreground. Call it after every wait, and at least every `interval_ms`.
  void update();
  // Puts the modes back, until the next update().
  void release();
  // For after a stop, when the shell has set its own modes.
  void forget_modes() { raw_ = false; }

  // What to poll for, on the keyboard and on the inner terminal; and acting on the answers.
  // relay() returns false, once, when the operator's terminal hangs up.
  std::array<pollfd, 2> waits() const;
  bool relay(const pollfd& keyboard, const pollfd& inner);
  // Shows what the command has written so far.
  void flush();

  bool relayed_interrupt() const { return relayed_interrupt_; }

 private:
  bool in_foreground() const;
  void notice_unread_line();
  bool read_keys();
  bool show_output();

  Fd controlling_;
  int keyboard_ = -1;
  int screen_ = -1;
  Fd master_;
  bool in_pipeline_ = false;
  bool wanted_ = false;
  bool silent_reads_ = false;
  bool raw_ = false;
  bool relayed_interrupt_ = false;
  std::optional<winsize> size_;
  std::optional<termios> modes_before_;
  std::optional<std::chrono::steady_clock::time_point> line_waiting_since_;
  std::string keys_;  // Read, and not yet taken by the inner terminal.
};

}  // namespace egret::sandbox
