#include "proxy/sidecar/worker.h"

#include <sys/socket.h>

#include "base/handle.h"
#include "net/socket_address.h"
#include "proxy/limits.h"
#include "proxy/server/reception.h"

namespace egret::proxy {
namespace {

void count_down(std::atomic<std::size_t>* count) { --*count; }

}  // namespace

void Worker::adopt(std::shared_ptr<const Roster> roster) {
  for (const auto& [name, member] : roster->members()) {
    desks_.try_emplace(name, commons_, member.agent).first->second.pipeline().adopt(member.agent);
  }
  commons_.client_seats.divide_among(roster->members().size());
  commons_.origin_seats.divide_among(roster->members().size());
  if (const auto before = std::exchange(roster_, std::move(roster))) {
    for (const auto& [name, member] : before->members()) {
      if (roster_->members().contains(name)) continue;
      desks_.at(name).pipeline().adopt(
          std::make_shared<const Agent>(name, policy::Policy(), std::vector<vault::Credential>(),
                                        member.agent->roots, member.agent->oversight, nullptr));
    }
  }
}

void Worker::review() {
  for (auto& entry : desks_) entry.second.pipeline().review();
}

void Worker::take(Fd connection, const Entrance& entrance) {
  connections_.spawn(serve(std::move(connection), entrance));
}

std::string Worker::Visitor::address() const {
  net::SocketAddress peer;
  ::getpeername(descriptor, peer.get(), &peer.size);
  return net::endpoint_of(peer.get()).value_or(Endpoint{}).text();
}

net::Task<> Worker::serve(Fd connection, const Entrance& entrance) {
  const Handle<std::atomic<std::size_t>, count_down> counted_in_load(&load_);
  Visitor visitor(std::move(connection), entrance);
  net::Socket& socket = visitor.socket;
  unknown_.append(visitor);
  // At some doors, whose a client is does not wait for a login.
  const bool is_proxy = entrance.kind == Entrance::Kind::proxy;
  const auto name = is_proxy ? roster_->identify(entrance.door, std::nullopt)
                             : std::string_view(entrance.door.owner);
  if (name && !seat_at(desks_.find(*name)->second, visitor)) co_return socket.abort();
  if (!make_room(visitor)) co_return socket.abort();

  if (entrance.kind == Entrance::Kind::transparent) {
    co_await visitor.desk->carry_transparently(socket);
  } else if (entrance.kind == Entrance::Kind::dns_stream) {
    co_await dns_at(entrance).serve_stream(std::move(socket));
  } else {
    Reception reception(std::bind_front(&Worker::admit, this, std::ref(visitor)),
                        commons_.budgets.of_strangers(), commons_.closing);
    co_await reception.serve(std::move(socket));
  }
}

// Otherwise an agent could take the others' seats just by withholding its login.
bool Worker::make_room(const Visitor& newcomer) {
  if (connections_.size() <= commons_.client_seats.capacity()) return true;
  const Visitor& leaving = unknown_.alone() ? newcomer : static_cast<Visitor&>(unknown_.first());
  record_stranger(leaving.entrance, leaving.address(),
                  {"too_many_connections", "the gateway has as many connections as it can hold"});
  if (&leaving == &newcomer) return false;
  unknown_.first().leave();
  ::shutdown(leaving.descriptor, SHUT_RDWR);  // Its task ends when it sees that.
  return true;
}

Result<Desk*, Denial> Worker::seat_at(Desk& desk, Visitor& visitor) {
  if (visitor.desk == &desk) return &desk;
  auto seat = desk.seat();
  if (!seat) {
    const Endpoint& door = visitor.entrance.address;
    const Host listener(door.address);
    desk.journal().record_refused({visitor.address(), "proxy", listener, door.port}, seat.error());
    return seat.error();
  }
  visitor.leave();
  visitor.seat = std::move(*seat);
  return visitor.desk = &desk;
}

Result<Desk*, Denial> Worker::admit(Visitor& visitor, std::string_view client,
                                    const std::optional<Login>& login) {
  const Entrance& entrance = visitor.entrance;
  const auto name = roster_->identify(entrance.door, login);
  if (name) return seat_at(desks_.find(*name)->second, visitor);
  // Honest clients, git among them, give their login only when they are asked.
  if (login) record_stranger(entrance, client, name.error());
  return name.error();
}

// Anyone on the network can cause these, and must not be able to fill the disk with them.
void Worker::record_stranger(const Entrance& entrance, std::string_view client,
                             const Denial& denial) {
  if (const net::Time now = net::Clock::now(); now - second_began_ >= std::chrono::seconds(1)) {
    second_began_ = now;
    strangers_this_second_ = 0;
  }
  if (++strangers_this_second_ > limits::strangers_recorded_per_second) {
    return commons_.log.open("").meter.count_refused(denial.reason);
  }
  const Host listener(entrance.address.address);
  strangers_.record_refused({client, "proxy", listener, entrance.address.port}, denial);
}

DnsStub& Worker::dns_at(const Entrance& entrance) {
  const IpAddress& address = entrance.address.address;
  Journal& journal = desks_.at(entrance.door.owner).journal();
  return names_.try_emplace(address, journal, address).first->second.stub;
}

net::Task<> Worker::answer_queries(Fd socket, const Entrance& entrance) {
  return dns_at(entrance).serve_datagrams(std::move(socket));
}

std::size_t Worker::requests_in_progress() const {
  std::size_t count = 0;
  for (const auto& entry : desks_) count += entry.second.pipeline().in_progress();
  return count;
}

std::uint64_t Worker::requests_begun() const {
  std::uint64_t count = 0;
  for (const auto& entry : desks_) count += entry.second.pipeline().begun();
  return count;
}

// The moment of quiet is for a request that is already on its way, and for a response's last bytes.
net::Task<> Worker::drain() {
  commons_.closing.set();
  while (connections_.size() > 0 && !aborted_.is_set()) {
    const bool was_idle = requests_in_progress() == 0;
    const std::uint64_t begun = requests_begun();
    co_await aborted_.wait().or_for(limits::drain_quiet_time);
    if (was_idle && requests_begun() == begun) break;
  }
  for (auto& entry : desks_) entry.second.pipeline().expect_cut_off("the gateway stopped");
  connections_.cancel();
  for (auto& entry : desks_) co_await entry.second.finish();
}

}  // namespace egret::proxy
