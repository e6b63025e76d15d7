#include "sandbox-launcher/process/init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "sandbox-launcher/process/command.h"
#include "sandbox-launcher/process/terminal.h"

namespace egret::sandbox {
namespace {

constexpr int modes_interval_ms = 50;

class Init {
 public:
  Init(const SandboxPlan& plan, const Channel& egret, Quotas quotas)
      : plan_(plan), egret_(egret), gauges_(plan, std::move(quotas)) {}

  Status run() {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    const Fd children(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    // Linux would spare process 1 the rest anyway, but gVisor does not.
    ::sigfillset(&signals);
    if (!children || ::sigprocmask(SIG_SETMASK, &signals, nullptr) != 0) {
      return system_error("cannot watch the command");
    }
    while (!over_) {
      std::array<pollfd, 2> waits{{{egret_.fd(), POLLIN, 0}, {children.get(), POLLIN, 0}}};
      if (::poll(waits.data(), waits.size(), patience_ms()) < 0 && errno != EINTR) {
        return system_error("cannot watch the command");
      }
      if (waits[0].revents != 0) EGRET_TRY(obey());
      EGRET_TRY(watch_modes());
      signalfd_siginfo signal{};
      if (::read(children.get(), &signal, sizeof signal) > 0) EGRET_TRY(reap());
      // At the end too: the command may have died of a breach.
      if (command_ > 0 && plan_.bounds.any() && (over_ || gauges_.patience_ms() == 0))
        EGRET_TRY(read_gauges());
    }
    return {};
  }

 private:
  int patience_ms() const {
    const int for_gauges = command_ > 0 ? gauges_.patience_ms() : -1;
    if (!watched_modes_) return for_gauges;
    return for_gauges < 0 ? modes_interval_ms : std::min(for_gauges, modes_interval_ms);
  }

  // It does not wait for egret's word, since egret may be suspended.
  Status read_gauges() {
    EGRET_ASSIGN(const auto breaches, gauges_.look());
    for (const Resource resource : breaches) {
      over_ = over_ || plan_.bounds.kills;
      EGRET_TRY(egret_.send(Say::over_limit, static_cast<int>(resource)));
    }
    return {};
  }

  Status obey() {
    EGRET_ASSIGN(const Message message, egret_.receive());
    if (message.what == Say::terminal) return set_up_terminal(message);
    if (message.what == Say::resize) return resize(message);
    if (message.what == Say::start) return start(message);
    if (message.what == Say::caught_up) return egret_.send(Say::caught_up);
    if (message.what == Say::foreground) {
      in_foreground_ = true;
      watched_modes_.reset();
      if (command_ > 0) ::tcsetpgrp(terminal_.get(), command_);
    } else if (message.what == Say::signal_command && command_ > 0) {
      ::kill(command_, message.number);
    } else if (message.what == Say::signal_job && command_ > 0) {
      signal_job(message.number);
    } else {
      over_ = true;
    }
    return {};
  }

  Status set_up_terminal(const Message& message) {
    EGRET_ASSIGN(const auto wanted, message.value<TerminalModes>());
    EGRET_ASSIGN(const Fd master, open_terminal());
    termios modes = wanted.modes;
    if (wanted.keeps_defaults && ::tcgetattr(terminal_.get(), &modes) != 0) {
      return system_error("cannot read the terminal's modes");
    }
    if (wanted.leaves_output_alone) modes.c_oflag &= ~tcflag_t{OPOST};
    if (::tcsetattr(terminal_.get(), TCSANOW, &modes) != 0) {
      return system_error("cannot set up the sandbox's terminal");
    }
    if (!master) watched_modes_ = modes.c_lflag;
    return egret_.send(Say::ready, 0, {}, master ? std::vector{master.get()} : std::vector<int>{});
  }

  // Returns the master side, unless the terminal is one that a container's engine made.
  Result<Fd> open_terminal() {
    if (::isatty(STDIN_FILENO) != 0) {
      terminal_.reset(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
      return Fd();
    }
    Fd master(::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    if (master && ::unlockpt(master.get()) == 0) {
      terminal_.reset(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    }
    if (!terminal_ || ::ioctl(terminal_.get(), TIOCSCTTY, 0) != 0) {
      return system_error("cannot make the sandbox's terminal");
    }
    return master;
  }

  // gVisor does not stop a command that turns to the terminal before it has been given the keys.
  Status watch_modes() {
    termios now{};
    if (!watched_modes_ || ::tcgetattr(terminal_.get(), &now) != 0) return {};
    if (now.c_lflag == *watched_modes_) return {};
    watched_modes_.reset();
    return egret_.send(Say::wants_keys);
  }

  Status resize(const Message& message) const {
    EGRET_ASSIGN(const auto size, message.value<winsize>());
    ::ioctl(terminal_.get(), TIOCSWINSZ, &size);
    return {};
  }

  Status start(const Message& message) {
    CommandStreams streams{.foreground_of = in_foreground_ ? terminal_.get() : -1};
    auto given = message.descriptors.begin();
    for (std::size_t i = 0; i < streams.standard.size(); ++i) {
      const bool is_terminal = (message.number & (1 << i)) != 0;
      if (!is_terminal && given == message.descriptors.end()) return error("a stream is missing");
      streams.standard[i] = is_terminal ? terminal_.get() : (given++)->get();
    }
    EGRET_ASSIGN(command_, start_command(plan_, streams, gauges_));
    return egret_.send(Say::ready);
  }

  // The command may have left the group that it began in.
  void signal_job(int signal) const {
    const pid_t group = ::getpgid(command_);
    ::kill(group > 1 ? -group : command_, signal);
  }

  Status reap() {
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (child != command_) continue;
      over_ = !WIFSTOPPED(status);
      if (over_) return egret_.send(Say::exited, status);
      EGRET_TRY(egret_.send(Say::stopped, WSTOPSIG(status)));
    }
    return {};
  }

  const SandboxPlan& plan_;
  const Channel& egret_;
  Gauges gauges_;
  Fd terminal_;
  std::optional<tcflag_t> watched_modes_;
  bool in_foreground_ = false;
  pid_t command_ = 0;
  bool over_ = false;
};

}  // namespace

void run_init(const SandboxPlan& plan, const Channel& egret, Quotas quotas,
              const std::function<void()>& before_exit) {
  if (const Status ran = Init(plan, egret, std::move(quotas)).run(); !ran)
    egret.send_failure(ran.error());
  if (before_exit) before_exit();
  ::_exit(EXIT_SUCCESS);
}

}  // namespace egret::sandbox
