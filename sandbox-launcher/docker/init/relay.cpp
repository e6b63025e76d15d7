#include "sandbox-launcher/docker/init/relay.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <map>

#include "net/relay_protocol.h"
#include "sandbox-launcher/docker/init/carrying.h"

namespace egret::sandbox::docker {
namespace {

using net::relay::Answer;
using net::relay::Order;

constexpr std::uint64_t no_job = 0;

// What one order began.
struct Job {
  Order::Kind kind = Order::Kind::listen;
  Fd carrier;
  Fd socket;
  bool answered = false;
  bool reset = false;
  std::deque<std::uint64_t> acceptors;  // Of a listener: the jobs that wait for a connection.
  Flow outward;
  Flow inward;
};

bool answer(Job& job, int failure) {
  Answer reply{.failure = failure};
  socklen_t size = sizeof reply.local;
  ::getsockname(job.socket.get(), reinterpret_cast<sockaddr*>(&reply.local), &size);
  size = sizeof reply.peer;
  ::getpeername(job.socket.get(), reinterpret_cast<sockaddr*>(&reply.peer), &size);
  job.answered = true;
  return ::send(job.carrier.get(), &reply, sizeof reply, MSG_NOSIGNAL) > 0 && failure == 0;
}

bool has_more_to_pass_on(const Job& job) {
  if (!job.socket) return false;
  const bool is_connection = job.kind == Order::Kind::accept || job.kind == Order::Kind::connect;
  return is_connection ? job.outward.goes_on() : has_input(job.socket.get());
}

// Returns an errno value, or 0.
int open_socket_for(Job& job, const Order& order) {
  const auto* address = reinterpret_cast<const sockaddr*>(&order.address);
  const bool is_stream = order.kind != Order::Kind::datagrams;
  const int type = (is_stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC;
  job.socket.reset(::socket(address->sa_family, type, 0));
  const int socket = job.socket.get();
  const int on = 1;
  if (socket < 0 || ::setsockopt(socket, is_stream ? IPPROTO_TCP : IPPROTO_IP,
                                 is_stream ? TCP_NODELAY : IP_PKTINFO, &on, sizeof on) != 0) {
    return errno;
  }
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  if (order.kind == Order::Kind::connect) return ::connect(socket, address, size) == 0 ? 0 : errno;
  if (is_stream) ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (::bind(socket, address, size) != 0) return errno;
  return is_stream && ::listen(socket, SOMAXCONN) != 0 ? errno : 0;
}

// Every descriptor is watched for edges, so a job goes on until it would block.
class Relay {
 public:
  explicit Relay(int orders) : orders_(orders), events_(::epoll_create1(EPOLL_CLOEXEC)) {}

  void run(int last_call) {
    if (!watch(orders_, no_job) || !watch(last_call, no_job)) return;
    std::array<epoll_event, 64> ready{};
    while (open_) {
      const int count = ::epoll_wait(events_.get(), ready.data(), ready.size(), -1);
      if (count < 0 && errno != EINTR) return;
      take_orders();
      for (int i = 0; i < count; ++i) advance(ready.at(static_cast<std::size_t>(i)).data.u64);
      const auto is_busy = [](const auto& entry) { return has_more_to_pass_on(entry.second); };
      if (has_input(last_call) && std::ranges::none_of(jobs_, is_busy)) return;
    }
  }

 private:
  bool watch(int descriptor, std::uint64_t id) const {
    epoll_event wanted{.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {.u64 = id}};
    return ::epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &wanted) == 0;
  }

  void take_orders() {
    while (open_) {
      Order order;
      Fd carrier;
      const ssize_t size = receive_with_descriptor(orders_, {&order, sizeof order}, carrier);
      if (size < 0 && errno == EAGAIN) return;
      open_ = size == sizeof order;
      if (open_) obey(order, std::move(carrier));
    }
  }

  void obey(const Order& order, Fd carrier) {
    const auto subject = jobs_.find(order.subject);
    if (order.kind == Order::Kind::reset) {
      if (subject != jobs_.end()) subject->second.reset = true;
      return;
    }
    Job job{.kind = order.kind, .carrier = std::move(carrier)};
    if (!watch(job.carrier.get(), order.id)) return;
    if (order.kind == Order::Kind::accept) {
      if (subject == jobs_.end()) return;
      subject->second.acceptors.push_back(order.id);
      to_advance_.push_back(order.subject);
    } else {
      const int failure = open_socket_for(job, order);
      if (failure != EINPROGRESS && !answer(job, failure)) return;
      if (!watch(job.socket.get(), order.id)) return;
    }
    jobs_.emplace(order.id, std::move(job));
  }

  void advance(std::uint64_t first) {
    for (to_advance_.push_back(first); !to_advance_.empty(); to_advance_.pop_front()) {
      const std::uint64_t id = to_advance_.front();
      if (const auto job = jobs_.find(id); job != jobs_.end() && !step(job->second))
        jobs_.erase(id);
    }
  }

  // Returns whether the job goes on.
  bool step(Job& job) {
    if (job.kind == Order::Kind::datagrams) return carry_datagrams(job.socket, job.carrier);
    if (job.kind == Order::Kind::listen) admit(job);
    if (job.kind == Order::Kind::listen || !job.socket) return !has_hung_up(job.carrier);
    if (!job.answered) {
      const auto outcome = connection_outcome(job.socket);
      if (!outcome) return !has_hung_up(job.carrier);
      if (!answer(job, *outcome)) return false;
    }
    return carry_stream(job);
  }

  void admit(Job& listener) {
    for (; !listener.acceptors.empty(); listener.acceptors.pop_front()) {
      const std::uint64_t id = listener.acceptors.front();
      const auto waiting = jobs_.find(id);
      if (waiting == jobs_.end()) continue;
      Job& job = waiting->second;
      do {
        job.socket.reset(
            ::accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      } while (!job.socket && errno == ECONNABORTED);
      if (!job.socket) return;
      const int on = 1;
      ::setsockopt(job.socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      if (!answer(job, 0) || !watch(job.socket.get(), id)) jobs_.erase(id);
    }
  }

  bool carry_stream(Job& job) {
    // Once the gateway has stopped reading, what it has written must still arrive.
    const Flow::State outward = job.outward.advance(job.socket, job.carrier);
    if (outward == Flow::State::source_broke) return false;
    if (outward == Flow::State::drained) job.outward.end(job.carrier);

    const Flow::State inward = job.inward.advance(job.carrier, job.socket);
    if (inward == Flow::State::waiting) return true;
    if (inward == Flow::State::sink_broke) return false;
    if (!job.reset) take_orders();  // A reset is ordered before its carrier is closed.
    if (job.reset) {
      const linger at_once{.l_onoff = 1, .l_linger = 0};
      ::setsockopt(job.socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
      return false;
    }
    job.inward.end(job.socket);
    return outward == Flow::State::waiting && !has_hung_up(job.carrier);
  }

  int orders_;
  Fd events_;
  bool open_ = true;
  std::map<std::uint64_t, Job> jobs_;
  std::deque<std::uint64_t> to_advance_;
};

}  // namespace

void run_relay(int orders, int last_call) { Relay(orders).run(last_call); }

}  // namespace egret::sandbox::docker
