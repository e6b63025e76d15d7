#include "sandbox-launcher/process/exec_gate.h"

#include <linux/filter.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cstddef>

#include "sandbox-launcher/process/caller.h"

namespace egret::sandbox {
namespace {

constexpr std::chrono::milliseconds waiting_look_interval{50};
// Since Linux 5.19. Without it, any signal takes a call back, and it is then judged anew.
constexpr unsigned long wait_killably = 1UL << 5;

constexpr sock_filter load_word(std::size_t offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
}
constexpr sock_filter skip_by(std::uint32_t value, std::uint8_t if_equal, std::uint8_t if_not) {
  return {BPF_JMP | BPF_JEQ | BPF_K, if_equal, if_not, value};
}
constexpr sock_filter end_with(std::uint32_t action) { return {BPF_RET | BPF_K, 0, 0, action}; }

// The sandbox's first filter kills for another architecture's calls, so this one need not look.
// A process that could not be dumped could not be read, nor could its children until they had
// started a program. So it is only told that it has become one.
Result<Fd> install_exec_filter() {
  constexpr std::size_t low_half =
      offsetof(seccomp_data, args) + (std::endian::native == std::endian::big ? 4 : 0);
  auto steps = std::to_array<sock_filter>({
      load_word(offsetof(seccomp_data, nr)),
      skip_by(SYS_execve, 8, 0),
      skip_by(SYS_execveat, 7, 0),
      skip_by(SYS_prctl, 0, 5),
      load_word(low_half),
      skip_by(PR_SET_DUMPABLE, 0, 3),
      load_word(low_half + sizeof(std::uint64_t)),
      skip_by(0, 0, 1),
      end_with(SECCOMP_RET_ERRNO),  // With an errno of 0, which is success.
      end_with(SECCOMP_RET_ALLOW),
      end_with(SECCOMP_RET_USER_NOTIF),
  });
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  const auto install = [&filter](unsigned long flags) {
    return Fd(static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                         SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &filter)));
  };
  Fd listener = install(wait_killably);
  if (!listener && errno == EINVAL) listener = install(0);
  if (listener) return listener;
  if (errno != EBUSY) return system_error("cannot watch for the programs that `commands` names");
  return error(
      "`commands` cannot be enforced here, since whatever egret runs in uses seccomp "
      "notifications itself; run egret outside that, or remove the section");
}

bool has_room(const Channel& channel) {
  pollfd room{channel.fd(), POLLOUT, 0};
  return ::poll(&room, 1, 0) > 0;
}

}  // namespace

Status ExecGate::open(Fd channel) {
  egret_ = Channel(std::move(channel));
  EGRET_ASSIGN(listener_, install_exec_filter());
  return {};
}

bool ExecGate::has_news() const {
  return std::ranges::any_of(
      waiting_, [](const auto& entry) { return entry.second.state != Waiting::State::told; });
}

bool ExecGate::holds_any() const {
  return std::ranges::any_of(waiting_, [](const auto& entry) { return entry.second.is_held; });
}

// While egret is behind, or suspended, new calls wait in the kernel.
std::array<pollfd, 2> ExecGate::waits() const {
  if (has_news()) return {{{-1, 0, 0}, {egret_.fd(), POLLIN | POLLOUT, 0}}};
  return {{{listener_.get(), POLLIN, 0}, {egret_.fd(), POLLIN, 0}}};
}

int ExecGate::patience_ms() const {
  return waiting_.empty() ? -1 : static_cast<int>(waiting_look_interval.count());
}

Status ExecGate::attend(const pollfd& calls, const pollfd& egret) {
  if ((egret.revents & ~POLLOUT) != 0) EGRET_TRY(hear_egret());
  if ((calls.revents & POLLIN) != 0) EGRET_TRY(take_call());
  look_at_waiting();
  return tell_egret();
}

Status ExecGate::take_call() {
  seccomp_notif call{};
  if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
    waiting_[call.id] = {call};
  } else if (errno != ENOENT && errno != EINTR) {
    return system_error("cannot learn which program is to start");
  }
  return {};
}

Status ExecGate::hear_egret() {
  EGRET_ASSIGN(const Message message, egret_.receive());
  const auto ticket = commands::ticket_in(message.text);
  if (!ticket) return error("egret has stopped judging the programs that start");
  const auto found = waiting_.find(*ticket);
  if (found == waiting_.end()) return {};
  Waiting& waiting = found->second;
  if (message.what == Say::held) {
    waiting.is_held = true;
  } else if (message.what == Say::look_again) {
    if (waiting.state == Waiting::State::told) waiting.state = Waiting::State::to_be_told;
  } else {
    const std::string_view line = std::string_view(message.text).substr(sizeof *ticket);
    if (!line.empty() && still_waits(*ticket))
      tell_caller(static_cast<pid_t>(waiting.call.pid), line);
    answer(*ticket, message.what == Say::let_start ? 0 : EPERM);
    waiting_.erase(found);
  }
  return {};
}

// The kernel says nothing when a caller dies. One that catches Ctrl-C, as a shell's child does
// until it has started its program, would sleep through that.
void ExecGate::look_at_waiting() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  next_look_ = now + waiting_look_interval;
  for (auto& [ticket, waiting] : waiting_) {
    if (waiting.state != Waiting::State::told || !waiting.is_held) continue;
    if (!still_waits(ticket)) {
      waiting.state = Waiting::State::gone;
    } else if (is_being_interrupted(static_cast<pid_t>(waiting.call.pid))) {
      answer(ticket, EINTR);
      waiting.state = Waiting::State::interrupted;
    }
  }
}

Status ExecGate::tell_egret() {
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto entry = next++;
    auto& [ticket, waiting] = *entry;
    if (waiting.state == Waiting::State::told) continue;
    if (!has_room(egret_)) break;
    if (waiting.state == Waiting::State::to_be_told) {
      EGRET_ASSIGN(const bool is_sent, submit(waiting.call));
      waiting.state = is_sent ? Waiting::State::told : Waiting::State::gone;
      if (is_sent) continue;
    }
    const int was_interrupted = waiting.state == Waiting::State::interrupted ? 1 : 0;
    if (waiting.is_held) EGRET_TRY(egret_.send(Say::withdrawn, was_interrupted, bytes_of(ticket)));
    waiting_.erase(entry);
  }
  return {};
}

// False if it needs no judging. Most calls only try one more folder of PATH.
Result<bool> ExecGate::submit(const seccomp_notif& call) {
  const commands::Ticket ticket = call.id;
  const auto attempt = read_attempt(call);
  if (!still_waits(ticket)) return false;
  if (!attempt && attempt.error().code != EPERM) {
    answer(ticket, attempt.error().code);
    return false;
  }
  if (attempt) {
    const std::string bytes = attempt->launch.encode();
    const Fd file(::memfd_create("launch", MFD_CLOEXEC));
    if (file && ::write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes) &&
        egret_.send(Say::launch, 0, bytes_of(ticket),
                    {file.get(), attempt->program.get(), attempt->root.get()})) {
      return true;
    }
  }
  EGRET_TRY(egret_.send(Say::launch, 0, bytes_of(ticket)));
  return true;
}

bool ExecGate::still_waits(commands::Ticket ticket) const {
  return ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &ticket) == 0;
}

// With no code, the call goes ahead. It fails only if the caller is gone.
void ExecGate::answer(commands::Ticket ticket, int code) const {
  seccomp_notif_resp response{.id = ticket, .error = -code};
  if (code == 0) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace egret::sandbox
