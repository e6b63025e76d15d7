#include "net/resolver.h"

#include <ares.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/handle.h"
#include "net/loop.h"
#include "net/socket_address.h"
#include "net/task_group.h"

namespace egret::net {
namespace {

using Addresses = std::vector<IpAddress>;

constexpr int first_timeout_ms = 2000;  // The second try gets twice as long.
constexpr int tries_per_server = 2;
constexpr auto timeout_check_interval = std::chrono::milliseconds(100);
constexpr int max_ttl_seconds = 3600;
constexpr std::size_t max_cached_names = 4096;
// Each takes two of 65,536 query ids, and c-ares looks for a free one for ever.
constexpr std::size_t max_open_in_all = 16384;
constexpr std::size_t max_addresses = 16;

// The families take turns, so that a broken one delays a connection only once.
Addresses alternate_families(const ares_addrinfo& answer) {
  std::array<Addresses, 2> families;
  for (const auto* node = answer.nodes; node != nullptr; node = node->ai_next) {
    if (const auto endpoint = endpoint_of(node->ai_addr)) {
      families.at(node->ai_family == answer.nodes->ai_family ? 0 : 1).push_back(endpoint->address);
    }
  }
  Addresses ordered;
  for (std::size_t i = 0; i < max_addresses / 2; ++i) {
    for (const Addresses& family : families) {
      if (i < family.size()) ordered.push_back(family[i]);
    }
  }
  return ordered;
}

std::chrono::seconds time_to_live(const ares_addrinfo& answer) {
  int ttl = max_ttl_seconds;
  for (const auto* node = answer.nodes; node != nullptr; node = node->ai_next) {
    ttl = std::min(ttl, node->ai_ttl);
  }
  for (const auto* alias = answer.cnames; alias != nullptr; alias = alias->next) {
    ttl = std::min(ttl, alias->ttl);
  }
  return std::chrono::seconds(std::max(ttl, 0));
}

}  // namespace

// One question, shared by everyone who asks it while it is open or its answer is fresh.
struct Resolver::Lookup {
  std::string name;
  std::size_t& open_count;
  std::shared_ptr<std::size_t> askers_open_count;
  std::optional<Result<Addresses>> answer;
  Time expires;
  Signal answered;
  bool found_no_server = false;

  bool stale(Time now) const { return answer && expires <= now; }

  static void finish(void* context, int status, int /*timeouts*/, ares_addrinfo* found) {
    const Handle<ares_addrinfo, ares_freeaddrinfo> owned(found);
    auto& lookup = *static_cast<Lookup*>(context);
    if (status == ARES_SUCCESS && found->nodes != nullptr) {
      lookup.answer = alternate_families(*found);
      lookup.expires = Clock::now() + time_to_live(*found);
    } else {
      lookup.found_no_server = status == ARES_ETIMEOUT || status == ARES_ECONNREFUSED;
      const char* cause = ares_strerror(status == ARES_SUCCESS ? ARES_ENODATA : status);
      lookup.answer = Error{fmt::format("cannot resolve {}: {}", lookup.name, cause),
                            status == ARES_ETIMEOUT ? ETIMEDOUT : 0};
    }
    --lookup.open_count;
    --*lookup.askers_open_count;
    lookup.answered.notify();
  }
};

// c-ares opens and closes sockets as it likes. They are gathered in an epoll descriptor of their
// own, so that the loop has one thing to watch.
class Resolver::Channel {
 public:
  static Result<std::unique_ptr<Channel>> open() {
    Fd sockets(::epoll_create1(EPOLL_CLOEXEC));
    if (!sockets) return system_error("cannot start the resolver");
    auto channel = std::make_unique<Channel>(std::move(sockets));

    ares_options options{};
    options.flags = ARES_FLAG_NOSEARCH | ARES_FLAG_NOALIASES;
    options.ndomains = 0;  // The flag alone does not stop ares_getaddrinfo from searching.
    options.timeout = first_timeout_ms;
    options.tries = tries_per_server;
    options.sock_state_cb = track_socket;
    options.sock_state_cb_data = channel.get();
    ares_channel made = nullptr;
    const int status = ares_init_options(&made, &options,
                                         ARES_OPT_FLAGS | ARES_OPT_DOMAINS | ARES_OPT_TIMEOUTMS |
                                             ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS)
      return error("cannot start the resolver: {}", ares_strerror(status));
    channel->ares_.reset(made);
    return channel;
  }

  explicit Channel(Fd sockets) : sockets_(std::move(sockets)), watch_(sockets_.get()) {}

  bool is_idle() const { return open_count_ == 0; }

  // Null if too many are open.
  std::shared_ptr<Lookup> look_up(const std::string& name,
                                  const std::shared_ptr<std::size_t>& askers_open_count) {
    const Time now = Clock::now();
    const auto known = lookups_.find(name);
    if (known != lookups_.end() && !known->second->stale(now)) return known->second;
    if (*askers_open_count >= max_open_lookups || open_count_ >= max_open_in_all) return nullptr;
    if (lookups_.size() >= max_cached_names + open_count_) {
      std::erase_if(lookups_, [](const auto& entry) { return entry.second->answer.has_value(); });
    }

    std::shared_ptr<Lookup> lookup(new Lookup{name, open_count_, askers_open_count});
    ++*askers_open_count;
    lookups_[name] = lookup;
    ++open_count_;
    const ares_addrinfo_hints hints{.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(ares_.get(), name.c_str(), nullptr, &hints, Lookup::finish, lookup.get());
    if (driver_.size() == 0) driver_.spawn(drive());
    return lookup;
  }

 private:
  static void track_socket(void* context, ares_socket_t socket, int readable, int writable) {
    const int set = static_cast<Channel*>(context)->sockets_.get();
    epoll_event event{.events = (readable != 0 ? EPOLLIN : 0U) | (writable != 0 ? EPOLLOUT : 0U),
                      .data = {.fd = socket}};
    ::epoll_ctl(set, EPOLL_CTL_DEL, socket, nullptr);
    if (event.events != 0) ::epoll_ctl(set, EPOLL_CTL_ADD, socket, &event);
  }

  Task<> drive() {
    while (open_count_ > 0) {
      watch_.pause();
      co_await watch_.readable().or_for(timeout_check_interval);
      epoll_event event{};
      ::epoll_wait(sockets_.get(), &event, 1, 0);
      const bool readable = (event.events & ~EPOLLOUT) != 0;
      const bool writable = (event.events & EPOLLOUT) != 0;
      ares_process_fd(ares_.get(), readable ? event.data.fd : ARES_SOCKET_BAD,
                      writable ? event.data.fd : ARES_SOCKET_BAD);
    }
  }

  Fd sockets_;
  Watch watch_;
  std::size_t open_count_ = 0;
  std::unordered_map<std::string, std::shared_ptr<Lookup>> lookups_;
  Handle<std::remove_pointer_t<ares_channel>, ares_destroy> ares_;  // Finishes the open lookups.
  TaskGroup driver_;
};

struct Resolver::Shared {
  std::unique_ptr<Channel> channel;  // Made on first use.
};

Resolver::Resolver() : shared_(std::make_shared<Shared>()) {}

Resolver Resolver::sibling() const {
  Resolver other;
  other.shared_ = shared_;
  return other;
}

Task<Result<std::vector<IpAddress>>> Resolver::resolve(const std::string& name) {
  std::unique_ptr<Channel>& channel = shared_->channel;
  if (!channel) {
    EGRET_CO_ASSIGN(channel, Channel::open());
  }
  const auto lookup = channel->look_up(name, open_);
  if (!lookup) co_return error("cannot resolve {}: too many other names are being resolved", name);
  while (!lookup->answer) co_await lookup->answered.wait();
  // c-ares reads resolv.conf once. It may have changed, or have been unreadable at the time.
  if (lookup->found_no_server && channel && channel->is_idle()) channel.reset();
  co_return *lookup->answer;
}

}  // namespace egret::net
