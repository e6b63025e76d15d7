#include "sandbox-launcher/process/service_runner.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "base/text.h"

namespace egret::sandbox {
namespace {

constexpr int service_look_interval_ms = 10;
constexpr std::chrono::milliseconds service_check_interval{50};
constexpr std::chrono::seconds service_grace{3};

Path folder_of(const Service& service) { return Path(services_folder) / service.name; }

// Indented, so that none of it can pass for a line of egret's.
std::string last_lines_in(const Fd& file, std::string_view heading) {
  constexpr off_t most_bytes = 2000;
  constexpr std::size_t most_lines = 15;
  struct stat info {};
  std::string bytes(most_bytes, '\0');
  if (::fstat(file.get(), &info) != 0) return "";
  const ssize_t size = ::pread(file.get(), bytes.data(), bytes.size(),
                               std::max(info.st_size - most_bytes, off_t{0}));
  bytes.resize(static_cast<std::size_t>(std::max(size, ssize_t{0})));
  if (trim(bytes).empty()) return "";
  const auto lines = split(trim(bytes), '\n');
  std::string text = fmt::format("\n{}", heading);
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), most_lines)))
    text += "\n  | " + printable(trim(line));
  return text;
}

std::string manner_of_end(int status) {
  return WIFSIGNALED(status) ? fmt::format("was killed by signal {}", WTERMSIG(status))
                             : fmt::format("ended with status {}", WEXITSTATUS(status));
}

Fd knock_on_loopback(std::uint16_t port, bool on_ipv6) {
  const sockaddr_in four{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 six{AF_INET6, htons(port), 0, in6addr_loopback};
  Fd socket(::socket(on_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int outcome =
      on_ipv6 ? ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six)
              : ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four);
  return outcome == 0 || errno == EINPROGRESS ? std::move(socket) : Fd();
}

}  // namespace

// Init is outside Landlock, so it makes every file before anything runs that could leave a link.
Status ServiceRunner::begin(bool is_gated) {
  is_gated_ = is_gated;
  nothing_.reset(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!nothing_ || ::mkdir(Path(services_folder).c_str(), 0700) != 0)
    return system_error("cannot make {} in the sandbox", services_folder);
  for (const Service& service : plan_.services) {
    const std::string log = folder_of(service).native() + ".log";
    Fd output(::open(log.c_str(), O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!output || ::mkdir(folder_of(service).c_str(), 0700) != 0)
      return system_error("cannot make the files of the service {}", service.name);
    all_.push_back({&service, std::move(output)});
  }
  is_starting_ = true;
  return {};
}

Result<Child> ServiceRunner::start(const Running& running, const std::vector<std::string>& words,
                                   int output) const {
  const Service& service = *running.service;
  Job job{.words = words,
          .streams = {nothing_.get(), output, output},
          .has_own_session = true,
          .is_gated = is_gated_,
          .variables = service.env};
  job.variables.emplace("SERVICE_DIR", folder_of(service));
  if (service.port != 0) job.variables.emplace("SERVICE_PORT", std::to_string(service.port));
  return start_job(plan_, job, gauges_);
}

Status ServiceRunner::advance(bool waits_for_operator) {
  for (; ready_ < all_.size(); ++ready_) {
    Running& running = all_[ready_];
    const Service& service = *running.service;
    if (running.child.id == 0 || waits_for_operator)
      deadline_ = Clock::now() + std::chrono::seconds(service.timeout_seconds);
    const auto ready = is_ready(running);
    if (!ready) return Error{account_of(running, "cannot start: " + ready.error().message)};
    if (!*ready && Clock::now() < deadline_) return {};
    if (!*ready) {
      const std::string lack = service.port != 0 && !port_is_open_
                                   ? fmt::format("nothing listens on port {}", service.port)
                                   : "its `ready` command has not succeeded";
      return Error{account_of(running, fmt::format("is not ready after {}s: {}; raise its "
                                                   "`timeout` if it needs longer",
                                                   service.timeout_seconds, lack)) +
                   last_lines_in(check_output_, "`ready` last said:")};
    }
    check_passed_ = port_is_open_ = false;
    check_output_.reset();
  }
  is_starting_ = false;
  return {};
}

Result<bool> ServiceRunner::is_ready(Running& running) {
  const Service& service = *running.service;
  if (running.child.id == 0) {
    EGRET_ASSIGN(running.child, start(running, service.command, running.output.get()));
  }
  EGRET_TRY(running.child.check());
  if (running.child.is_starting()) return false;
  port_is_open_ = port_is_open_ || service.port == 0 || port_answers(service.port);
  if (!port_is_open_) return false;
  if (service.ready.empty() || check_passed_) return true;

  EGRET_TRY(check_.check());
  if (check_.id == 0 && Clock::now() >= next_check_) {
    Fd output(::memfd_create("ready", MFD_CLOEXEC));
    if (!output) return system_error("cannot run its `ready` command");
    EGRET_ASSIGN(check_, start(running, service.ready, output.get()));
    check_output_ = std::move(output);
  }
  return false;
}

// A server that was told to listen on `localhost` may have taken either address.
bool ServiceRunner::port_answers(std::uint16_t port) {
  if (!knock_) knock_ = knock_on_loopback(port, knocks_on_ipv6_ = !knocks_on_ipv6_);
  pollfd outcome{knock_.get(), POLLOUT, 0};
  if (::poll(&outcome, 1, 0) <= 0) return false;
  int failure = 0;
  socklen_t size = sizeof failure;
  const Fd socket = std::move(knock_);
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &failure, &size) == 0 && failure == 0;
}

Result<std::optional<std::string>> ServiceRunner::note_exit(pid_t child, int status) {
  const std::optional<std::string> nothing_to_say;
  if (child == check_.id && is_starting_) {
    if (const Status started = check_.check(); !started)
      return Error{account_of(all_[ready_], "cannot be checked: " + started.error().message)};
    check_passed_ = status == 0;
    check_ = {};
    next_check_ = Clock::now() + service_check_interval;
  }
  for (std::size_t i = 0; i < all_.size(); ++i) {
    Running& running = all_[i];
    if (running.child.id != child || std::exchange(running.has_ended, true) || grace_ends_)
      continue;
    if (!is_starting_) return std::optional(account_of(running, manner_of_end(status)));
    if (const Status started = running.child.check(); !started)
      return Error{account_of(running, "cannot start: " + started.error().message)};
    return Error{
        account_of(running, fmt::format("{} before {}{}", manner_of_end(status),
                                        i < ready_ ? "the command started" : "it was ready",
                                        status == 0 ? "; it must stay in the foreground" : ""))};
  }
  return nothing_to_say;
}

std::string ServiceRunner::account_of(const Running& running, std::string_view what) {
  return fmt::format("the service {} {}{}", running.service->name, what,
                     last_lines_in(running.output, "its output ends:"));
}

std::vector<pid_t> ServiceRunner::copies_of_init() const {
  std::vector<pid_t> ids;
  if (check_.is_copy_of_init()) ids.push_back(check_.id);
  for (const Running& running : all_) {
    if (running.child.is_copy_of_init()) ids.push_back(running.child.id);
  }
  return ids;
}

void ServiceRunner::stop() {
  is_starting_ = false;
  grace_ends_ = Clock::now() + service_grace;
  for (const Running& running : all_) {
    const pid_t id = running.child.id;
    if (id == 0 || running.has_ended) continue;
    if (::kill(-id, SIGTERM) != 0) ::kill(id, SIGTERM);  // It may have no group yet.
  }
}

// By its group, since the shell that runs a line ends at once, and leaves the server to finish.
bool ServiceRunner::has_stopped() const {
  const auto lives = [](const Running& running) {
    return running.child.id != 0 && (!running.has_ended || ::kill(-running.child.id, 0) == 0);
  };
  return grace_ends_ && (Clock::now() >= *grace_ends_ || std::ranges::none_of(all_, lives));
}

int ServiceRunner::patience_ms() const {
  return is_starting_ || grace_ends_ ? service_look_interval_ms : -1;
}

}  // namespace egret::sandbox
