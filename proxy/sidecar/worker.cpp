#include "proxy/sidecar/worker.h"

#include "base/handle.h"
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
  if (const auto before = std::exchange(roster_, std::move(roster))) {
    for (const auto& [name, member] : before->members()) {
      if (roster_->members().contains(name)) continue;
      desks_.at(name).pipeline().adopt(std::make_shared<const Agent>(
          name, policy::Policy(), std::vector<vault::Credential>(), member.agent->roots, nullptr));
    }
  }
}

void Worker::take(Fd connection, const Entrance& entrance) {
  connections_.spawn(serve(std::move(connection), entrance));
}

void Worker::turn_away(Fd connection, const Entrance& entrance) {
  net::Socket socket(std::move(connection));
  record_stranger(entrance, socket.peer().text(),
                  {"too_many_connections", "the gateway has as many connections as it can hold"});
  socket.abort();
}

net::Task<> Worker::serve(Fd connection, const Entrance& entrance) {
  const Handle<std::atomic<std::size_t>, count_down> counted_in_load(&load_);
  net::Socket socket(std::move(connection));
  if (entrance.kind == Entrance::Kind::transparent) {
    co_await desks_.at(entrance.door.owner).carry_transparently(socket);
  } else if (entrance.kind == Entrance::Kind::dns_stream) {
    co_await dns_at(entrance).serve_stream(std::move(socket));
  } else {
    Reception reception(std::bind_front(&Worker::admit, this, std::cref(entrance)),
                        commons_.closing);
    co_await reception.serve(std::move(socket));
  }
}

Result<Desk*, Denial> Worker::admit(const Entrance& entrance, std::string_view client,
                                    const std::optional<Login>& login) {
  const auto name = roster_->identify(entrance.door, login);
  if (name) return &desks_.find(*name)->second;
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
