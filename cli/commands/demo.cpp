#include <netinet/in.h>

#include <cstdlib>
#include <future>

#include "base/crypto.h"
#include "base/environment.h"
#include "cli/commands.h"
#include "cli/demo/tour.h"

namespace egret::cli {
namespace {

net::Task<> wait_for_signal(net::Signal& signal) { co_await signal.wait(); }

net::Task<> serve_until(DemoOrigin& origin, net::Listener listener, net::Signal& done) {
  co_await net::until(origin.serve(std::move(listener)), wait_for_signal(done));
}

// The origin runs on this thread, and the tour on another.
Status demo_in(const Path& folder) {
  EGRET_ASSIGN(const auto origin_ca, tls::Authority::open(folder));
  const std::string key = "sk-" + random_hex(32);
  net::Loop loop;
  DemoOrigin origin(origin_ca, key);
  EGRET_ASSIGN(auto listener, net::Listener::open(net::host_network, {IpAddress::loopback(), 0}));
  const DemoSetting setting{folder, key, origin, listener.address(), origin_ca.certificate_pem()};

  net::Signal done;
  auto tour = std::async(std::launch::async, [&] {
    Status status = give_tour(setting);
    loop.post([&done] { done.notify(); });
    return status;
  });
  loop.run(serve_until(origin, std::move(listener), done));
  return tour.get();
}

Result<int> run_demo(const Globals& /*globals*/) {
  std::string folder = variable("TMPDIR").value_or("/tmp") + "/egret-demo.XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) return system_error("cannot make a folder for the demo");
  const Status status = demo_in(folder);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (!status) return status.error();
  return exit_success;
}

}  // namespace

Command demo_command() {
  return {.name = "demo",
          .summary = "See egret work, with no network, key or set-up",
          .run = run_demo,
          .failure_status = exit_negative};
}

}  // namespace egret::cli
