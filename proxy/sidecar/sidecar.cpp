#include "proxy/sidecar/sidecar.h"

#include <algorithm>

#include "net/loop_thread.h"
#include "proxy/limits.h"
#include "proxy/sidecar/admin.h"
#include "proxy/sidecar/worker.h"

namespace egret::proxy {

// A worker, and the thread that it belongs to.
struct Sidecar::Shift {
  net::LoopThread thread;
  std::unique_ptr<Worker> worker;
  std::future<void> drained;
};

struct Sidecar::Front {
  explicit Front(Sidecar& sidecar)
      : admin([&sidecar] { return sidecar.readiness(); },
              [&sidecar] { return sidecar.metrics(); }) {}

  Readings published;
  Admin admin;
  net::TaskGroup for_agents;
  net::TaskGroup for_operators;
};

Sidecar::Sidecar(OpenEntrances listeners, const std::shared_ptr<const Roster>& roster, Logbook& log,
                 const tls::Authority& authority, std::size_t threads, std::size_t agent_memory)
    : entrances_(std::move(listeners.entrances)),
      log_(log),
      budgets_(agent_memory),
      connections_per_worker_(limits::connections_per_loop(threads)) {
  std::vector<Endpoint> own;
  for (const Entrance& entrance : entrances_) own.push_back(entrance.address);
  while (shifts_.size() < threads) {
    Shift& shift = *shifts_.emplace_back(std::make_unique<Shift>());
    shift.worker = shift.thread.call([&] {
      return std::make_unique<Worker>(log, budgets_, connections_per_worker_, authority, own);
    });
  }
  adopt(roster);
  shifts_.front()->thread.call([&] {
    front_ = std::make_unique<Front>(*this);
    for (std::size_t i = 0; i < entrances_.size(); ++i)
      open(entrances_[i], std::move(listeners.sockets.at(i)));
  });
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Sidecar::~Sidecar() {
  begin_draining();
  for (const auto& shift : shifts_) shift->thread.call([&shift] { shift->worker->abort(); });
  for (const auto& shift : shifts_) shift->drained.wait();
  shifts_.front()->thread.call([this] { front_.reset(); });
  for (const auto& shift : shifts_) shift->thread.call([&shift] { shift->worker.reset(); });
}

void Sidecar::open(const Entrance& entrance, Fd socket) {
  if (entrance.kind == Entrance::Kind::admin) {
    front_->for_operators.spawn(front_->admin.serve(net::Listener(std::move(socket))));
  } else if (entrance.kind == Entrance::Kind::dns_datagrams) {
    front_->for_agents.spawn(shifts_.front()->worker->answer_queries(std::move(socket), entrance));
  } else {
    front_->for_agents.spawn(hand_out_clients(net::Listener(std::move(socket)), entrance));
  }
}

net::Task<> Sidecar::hand_out_clients(net::Listener listener, const Entrance& entrance) {
  const auto load_of = [](const std::unique_ptr<Shift>& shift) { return shift->worker->load(); };
  const auto least_loaded = [&]() -> auto& {
    return *std::ranges::min_element(shifts_, {}, load_of);
  };
  for (;;) {
    Fd accepted = co_await listener.accept_descriptor();
    // A full worker soon closes one connection for each that it is given.
    constexpr std::size_t overdraft = 8;
    while (load_of(least_loaded()) >= connections_per_worker_ + overdraft)
      co_await net::sleep_for(std::chrono::milliseconds(1));
    Shift& shift = *least_loaded();
    Worker& worker = *shift.worker;
    worker.promise();
    const auto connection = std::make_shared<Fd>(std::move(accepted));
    shift.thread.post(
        [&worker, connection, &entrance] { worker.take(std::move(*connection), entrance); });
  }
}

void Sidecar::adopt(const std::shared_ptr<const Roster>& roster) {
  for (const auto& shift : shifts_) shift->thread.call([&] { shift->worker->adopt(roster); });
}

void Sidecar::review() {
  for (const auto& shift : shifts_) shift->thread.call([&shift] { shift->worker->review(); });
}

void Sidecar::publish(Readings readings) {
  shifts_.front()->thread.call([&] { front_->published = std::move(readings); });
}

// Writing is also what repairs a log after a fault, when no request comes to do it.
Status Sidecar::readiness() {
  if (draining_) return error("the gateway is stopping");
  if (!log_.flush()) return error("the audit log cannot be written");
  return {};
}

std::string Sidecar::metrics() {
  Readings readings = front_->published;
  readings.meters = log_.meters();
  for (const auto& shift : shifts_) readings.connections += shift->worker->load();
  for (const auto& entry : readings.policy_digests)
    readings.memory[entry.first] = budgets_.of(entry.first).memory.used();
  readings.process = read_process_use();
  readings.threads = shifts_.size();
  readings.ready = readiness().ok();
  return format_metrics(readings);
}

void Sidecar::begin_draining() {
  if (draining_.exchange(true)) return;
  shifts_.front()->thread.call([this] { front_->for_agents.cancel(); });
  for (const auto& shift : shifts_) {
    shift->drained =
        shift->thread.start([worker = shift->worker.get()] { return worker->drain(); });
  }
}

bool Sidecar::wait_until_drained(net::Duration patience) {
  const net::Time deadline = net::Clock::now() + patience;
  return std::ranges::all_of(shifts_, [deadline](const std::unique_ptr<Shift>& shift) {
    return shift->drained.wait_until(deadline) == std::future_status::ready;
  });
}

std::size_t Sidecar::requests_in_progress() {
  std::size_t count = 0;
  for (const auto& shift : shifts_) {
    count += shift->thread.call([&shift] { return shift->worker->requests_in_progress(); });
  }
  return count;
}

}  // namespace egret::proxy
