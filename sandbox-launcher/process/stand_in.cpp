#include "sandbox-launcher/process/stand_in.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <tuple>

#include "base/text.h"
#include "config/secret_shapes.h"
#include "sandbox-launcher/process/terminal.h"
#include "sandbox-launcher/signals.h"

namespace egret::sandbox {
namespace {

std::optional<std::string> notice_kind(Say what) {
  if (what == Say::git_undone) return "git_change_undone";
  if (what == Say::link_restored) return "link_restored";
  if (what == Say::policy_exposed) return "policy_exposed";
  return std::nullopt;
}

// It quotes a service's output, and goes into the log.
std::string fit_for_notice(std::string_view text) {
  std::string safe;
  for (const std::string_view line : split(text, '\n'))
    safe += (safe.empty() ? "" : "\n") + printable(config::without_plain_secrets(line));
  return safe;
}

class StandIn {
 public:
  StandIn(const HelperProcess& helper, const Observer& observer, const Signals& signals)
      : helper_(helper.control()),
        init_(helper.init()),
        observer_(observer),
        signals_(signals),
        live_services_(helper.services()) {}

  Result<int> run(Detours detours) {
    const Status followed = follow(detours);
    terminal_.flush();
    if (!followed) return followed.error();
    if (!status_) return Error{"the sandbox was killed from outside", ended_from_outside};
    if (!WIFSIGNALED(*status_)) return WEXITSTATUS(*status_);

    // A script that runs egret would have had this Ctrl-C too, were the terminal not raw.
    if (WTERMSIG(*status_) == SIGINT && terminal_.relayed_interrupt()) {
      terminal_.release();
      ::kill(0, SIGINT);
    }
    return 128 + WTERMSIG(*status_);
  }

 private:
  Status follow(Detours& detours) {
    // Until they are ready the terminal stays as it is, and so Ctrl-C is a signal to egret.
    awaits_services_ = live_services_ > 0;
    if (awaits_services_) EGRET_TRY(init_.send(Say::services));
    while (awaits_services_ && !finished_) EGRET_TRY(take_turn(detours));
    if (!finished_) {
      if (terminal_.present()) EGRET_TRY(join_terminals(std::move(detours.terminal)));
      EGRET_TRY(start(detours));
      observer_.started();
    }
    while (!finished_) EGRET_TRY(take_turn(detours));
    // Init spoke before it ended, and so before the helper did.
    while (!init_closed_) EGRET_TRY(hear_init());
    return {};
  }

  Status take_turn(const Detours& detours) {
    EGRET_TRY(wait_once(detours.init_can_be_stopped));
    return detours.init_can_be_stopped ? check_init_listens() : Status();
  }

  // Services run by now, so other news can come first.
  Result<Message> await_init(std::size_t descriptors) {
    for (;;) {
      EGRET_ASSIGN(Message message, init_.receive());
      if (message.what == Say::ready && message.descriptors.size() == descriptors) return message;
      if (message.what == Say::ready || message.what == Say::closed)
        return error("the sandbox ended unexpectedly");
      take_in(message);
    }
  }

  Status join_terminals(Fd detour) {
    EGRET_ASSIGN(const TerminalModes modes, terminal_.modes_for_inner());
    EGRET_TRY(init_.send(Say::terminal, 0, bytes_of(modes)));
    EGRET_ASSIGN(Message answer, await_init(detour ? 0 : 1));
    if (detour) terminal_.expect_silent_reads();
    terminal_.connect(detour ? std::move(detour) : std::move(answer.descriptors.front()));
    update_terminal();
    return {};
  }

  Status start(const Detours& detours) {
    EGRET_ASSIGN(const Fd nothing, open_file("/dev/null", O_RDWR));
    int terminals = 0;
    std::vector<int> streams;
    std::vector<Fd> carriers;
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      struct stat info {};
      if (!is_inherited(stream)) {
        streams.push_back(nothing.get());
      } else if (::isatty(stream) != 0) {
        terminals |= 1 << stream;
      } else if (::fstat(stream, &info) != 0 || S_ISDIR(info.st_mode)) {
        return error("a standard stream is a folder, which would be a way out of the sandbox");
      } else if (detours.carry) {
        EGRET_ASSIGN(Fd carrier, detours.carry(stream));
        streams.push_back(carriers.emplace_back(std::move(carrier)).get());
      } else {
        streams.push_back(stream);
      }
    }
    EGRET_TRY(init_.send(Say::start, terminals, {}, streams));
    EGRET_TRY(await_init(0));
    return {};
  }

  Status wait_once(bool briefly) {
    auto [keyboard, screen] = terminal_.waits();
    if (changes_under_way_ > 0) keyboard.fd = -1;
    std::array<pollfd, 5> waits{{{signals_.fd(), POLLIN, 0},
                                 {init_closed_ ? -1 : init_.fd(), POLLIN, 0},
                                 {helper_.fd(), POLLIN, 0},
                                 keyboard,
                                 screen}};
    const int patience = terminal_.present() || briefly ? Terminal::interval_ms : -1;
    if (::poll(waits.data(), waits.size(), patience) < 0 && errno != EINTR) {
      return system_error("cannot wait for the command");
    }
    if (!terminal_.relay(waits[3], waits[4])) tell_init(Say::signal_job, SIGHUP);
    while (const auto signal = signals_.take()) pass_on(*signal);
    const bool has_command = !awaits_services_;
    if (waits[1].revents != 0) EGRET_TRY(hear_init());
    if (waits[2].revents != 0) EGRET_TRY(hear_helper());
    if (has_command) update_terminal();
    // A Ctrl-C or Ctrl-Z that overtook the change would go to init, or be wiped out by SIGCONT.
    if (std::exchange(job_changed_, false)) {
      tell_init(Say::caught_up);
      ++changes_under_way_;
    }
    return {};
  }

  // A stopped init passes on no signal and reports no exit. It shows by leaving its messages
  // unread. Looks are counted, not seconds, since egret itself may have been suspended.
  Status check_init_listens() {
    constexpr int max_unheard_looks = 10;
    const auto now = std::chrono::steady_clock::now();
    if (init_closed_ || status_ || now < next_look_) return {};
    next_look_ = now + std::chrono::seconds(1);
    int unread = 0;
    if (::ioctl(init_.fd(), SIOCOUTQ, &unread) != 0)
      return system_error("cannot watch the sandbox");
    unheard_looks_ = unread > 0 ? unheard_looks_ + 1 : 0;
    if (unread == 0) tell_init(Say::signal_command, 0);
    if (unheard_looks_ == max_unheard_looks)
      return error("the sandbox's init was stopped, so the run was ended");
    return {};
  }

  void update_terminal() {
    if (const auto size = terminal_.new_size()) {
      std::ignore = init_.send(Say::resize, 0, bytes_of(*size));
    }
    terminal_.update();
    if (terminal_.wanted() && !std::exchange(in_foreground_, true)) change_job(Say::foreground);
  }

  void pass_on(int signal) {
    if (signal == SIGCONT) return terminal_.forget_modes();
    if (signal == SIGWINCH && terminal_.present()) return;  // The inner terminal sends its own.
    if (signal == SIGTSTP && awaits_services_) return Signals::suspend(/*whole_job=*/false);
    if (signal == SIGTSTP) asked_to_stop_ = true;
    // Those that a terminal sends are meant for a whole job.
    const bool for_job =
        signal == SIGINT || signal == SIGQUIT || signal == SIGHUP || signal == SIGTSTP;
    tell_init(for_job ? Say::signal_job : Say::signal_command, signal);
  }

  Status hear_init() {
    EGRET_ASSIGN(const Message message, init_.receive());
    take_in(message);
    return {};
  }

  void take_in(const Message& message) {
    if (message.what == Say::ready) awaits_services_ = false;
    if (message.what == Say::service_ended && live_services_ > 0) {
      --live_services_;
      terminal_.release();
      observer_.notice({.kind = "service_ended", .message = fit_for_notice(message.text)});
    }
    if (message.what == Say::exited) status_ = message.number;
    if (message.what == Say::over_limit)
      observer_.over_limit(message.number == 0 ? Resource::memory : Resource::pids);
    if (message.what == Say::caught_up) --changes_under_way_;
    if (message.what == Say::wants_keys) terminal_.want();
    if (message.what == Say::stopped && !finished_) follow_stop(message.number);
    init_closed_ = message.what == Say::closed;
  }

  void follow_stop(int signal) {
    const bool needs_terminal = signal == SIGTTIN || signal == SIGTTOU;
    if (needs_terminal) {
      terminal_.want();
      in_foreground_ = false;
    }
    if (asked_to_stop_ || (!needs_terminal && terminal_.controls_job())) {
      terminal_.flush();
      terminal_.release();
      // Ctrl-Z on a raw terminal reached only the command, but the shell waits for the whole job.
      Signals::suspend(/*whole_job=*/!std::exchange(asked_to_stop_, false));
    } else if (signal == SIGSTOP) {
      return;  // No shell is there to see it. Whoever stopped it will continue it.
    }
    update_terminal();
    change_job(Say::signal_job, SIGCONT);
  }

  Status hear_helper() {
    EGRET_ASSIGN(const Message message, helper_.receive());
    if (message.what == Say::closed) return error("the sandbox's helper was killed");
    finished_ = message.what == Say::finished;
    if (const auto kind = notice_kind(message.what)) {
      terminal_.release();  // So that the lines of the notice come out straight.
      observer_.notice({.kind = *kind, .message = message.text});
    }
    return {};
  }

  // If init is gone, its channel is about to say so.
  void tell_init(Say what, int number = 0) const { std::ignore = init_.send(what, number); }

  // No key is read until init has done it.
  void change_job(Say what, int number = 0) {
    tell_init(what, number);
    job_changed_ = true;
  }

  const Channel& helper_;
  const Channel& init_;
  const Observer& observer_;
  const Signals& signals_;
  std::size_t live_services_;
  bool awaits_services_ = false;
  Terminal terminal_;
  std::optional<int> status_;
  bool in_foreground_ = false;  // Of the sandbox's terminal.
  bool job_changed_ = false;
  int changes_under_way_ = 0;
  bool asked_to_stop_ = false;
  bool init_closed_ = false;
  bool finished_ = false;
  std::chrono::steady_clock::time_point next_look_;
  int unheard_looks_ = 0;
};

}  // namespace

Result<int> stand_in_for_command(const HelperProcess& helper, const Observer& observer,
                                 Detours detours) {
  const Signals signals;
  if (signals.fd() < 0) return system_error("cannot take over signals");
  auto status = StandIn(helper, observer, signals).run(std::move(detours));
  ::shutdown(helper.control().fd(), SHUT_RDWR);  // After an error, something may still be running.
  return status;
}

}  // namespace egret::sandbox
