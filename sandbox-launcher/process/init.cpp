#include "sandbox-launcher/process/init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "sandbox-launcher/process/command.h"
#include "sandbox-launcher/process/exec_gate.h"
#include "sandbox-launcher/process/service_runner.h"
#include "sandbox-launcher/process/terminal.h"

namespace egret::sandbox {
namespace {

constexpr int modes_interval_ms = 50;

class Init {
 public:
  Init(const SandboxPlan& plan, const Channel& egret, Quotas quotas)
      : plan_(plan), egret_(egret), gauges_(plan, std::move(quotas)), services_(plan, gauges_) {}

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
      const auto [calls, verdicts] = gate_.waits();
      std::array<pollfd, 5> waits{{{egret_.fd(), POLLIN, 0},
                                   {children.get(), POLLIN, 0},
                                   calls,
                                   verdicts,
                                   {command_.report.fd(), POLLIN, 0}}};
      if (::poll(waits.data(), waits.size(), patience_ms()) < 0 && errno != EINTR) {
        return system_error("cannot watch the command");
      }
      if (waits[0].revents != 0) EGRET_TRY(obey());
      if (gate_.is_open()) EGRET_TRY(gate_.attend(waits[2], waits[3]));
      EGRET_TRY(watch_modes());
      signalfd_siginfo signal{};
      if (::read(children.get(), &signal, sizeof signal) > 0) EGRET_TRY(reap());
      EGRET_TRY(follow_start());
      over_ = over_ || services_.has_stopped();
      // At the end too: the command may have died of a breach.
      if (has_children_ && plan_.bounds.any() && (over_ || gauges_.patience_ms() == 0))
        EGRET_TRY(read_gauges());
    }
    return {};
  }

 private:
  int patience_ms() const {
    int least = -1;
    for (const int one :
         {has_children_ ? gauges_.patience_ms() : -1, watched_modes_ ? modes_interval_ms : -1,
          gate_.patience_ms(), services_.patience_ms()}) {
      if (one >= 0 && (least < 0 || one < least)) least = one;
    }
    return least;
  }

  // A command that waits for the operator counts as started, so that egret goes on to stand in.
  Status follow_start() {
    if (services_.is_starting()) {
      EGRET_TRY(services_.advance(gate_.holds_any()));
      return services_.is_starting() ? Status() : egret_.send(Say::ready);
    }
    EGRET_TRY(command_.check());
    if (!owes_ready_ || (command_.is_starting() && !gate_.holds_any())) return {};
    owes_ready_ = false;
    return egret_.send(Say::ready);
  }

  Status end_with(int status) {
    is_ending_ = true;
    services_.stop();
    return egret_.send(Say::exited, status);
  }

  // It does not wait for egret's word, since egret may be suspended.
  Status read_gauges() {
    std::vector<pid_t> copies = services_.copies_of_init();
    if (command_.is_copy_of_init()) copies.push_back(command_.id);
    EGRET_ASSIGN(const auto breaches, gauges_.look(copies));
    for (const Resource resource : breaches) {
      over_ = over_ || plan_.bounds.kills;
      EGRET_TRY(egret_.send(Say::over_limit, static_cast<int>(resource)));
    }
    return {};
  }

  Status obey() {
    EGRET_ASSIGN(Message message, egret_.receive());
    if (message.what == Say::closed) over_ = true;
    if (over_ || is_ending_) return {};
    if (message.what == Say::gate) return open_gate(message);
    if (message.what == Say::services) {
      has_children_ = true;
      return services_.begin(gate_.is_open());
    }
    if (message.what == Say::terminal) return set_up_terminal(message);
    if (message.what == Say::resize) return resize(message);
    if (message.what == Say::start) return start(message);
    if (message.what == Say::caught_up) return egret_.send(Say::caught_up);
    if (message.what == Say::foreground) {
      in_foreground_ = true;
      watched_modes_.reset();
      if (command_.id > 0) ::tcsetpgrp(terminal_.get(), command_.id);
    } else if (message.what != Say::signal_command && message.what != Say::signal_job) {
      over_ = true;
    } else if (command_.id == 0) {
      return signal_before_command(message.number);
    } else if (message.what == Say::signal_command) {
      ::kill(command_.id, message.number);
    } else {
      signal_job(message.number);
    }
    return {};
  }

  Status open_gate(Message& message) {
    if (message.descriptors.empty()) return error("the gate's channel is missing");
    EGRET_TRY(gate_.open(std::move(message.descriptors.front())));
    return egret_.send(Say::ready);
  }

  // The run ends as the command would have.
  Status signal_before_command(int signal) {
    struct sigaction action {};
    const bool ends =
        signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
    if (!ends || (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN))
      return {};
    return end_with(W_EXITCODE(0, signal));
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
    Job job{.words = plan_.command,
            .foreground_of = in_foreground_ ? terminal_.get() : -1,
            .is_gated = gate_.is_open()};
    auto given = message.descriptors.begin();
    for (std::size_t i = 0; i < job.streams.size(); ++i) {
      const bool is_terminal = (message.number & (1 << i)) != 0;
      if (!is_terminal && given == message.descriptors.end()) return error("a stream is missing");
      job.streams[i] = is_terminal ? terminal_.get() : (given++)->get();
    }
    EGRET_ASSIGN(command_, start_job(plan_, job, gauges_));
    has_children_ = owes_ready_ = true;
    return {};
  }

  // The command may have left the group that it began in.
  void signal_job(int signal) const {
    const pid_t group = ::getpgid(command_.id);
    ::kill(group > 1 ? -group : command_.id, signal);
  }

  Status reap() {
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (child == command_.id && !is_ending_) {
        EGRET_TRY(follow_start());
        EGRET_TRY(WIFSTOPPED(status) ? egret_.send(Say::stopped, WSTOPSIG(status))
                                     : end_with(status));
      } else if (!WIFSTOPPED(status)) {
        EGRET_ASSIGN(const auto news, services_.note_exit(child, status));
        if (news) EGRET_TRY(egret_.send(Say::service_ended, 0, *news));
      }
    }
    return {};
  }

  const SandboxPlan& plan_;
  const Channel& egret_;
  Gauges gauges_;
  ServiceRunner services_;
  ExecGate gate_;
  Fd terminal_;
  std::optional<tcflag_t> watched_modes_;
  bool in_foreground_ = false;
  Child command_;
  bool has_children_ = false;
  bool owes_ready_ = false;
  bool is_ending_ = false;  // Only the services are waited for.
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
