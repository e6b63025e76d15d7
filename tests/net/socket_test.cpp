#include <sys/resource.h>

#include <gmock/gmock.h>

#include "net/dialler.h"
#include "net/listener.h"
#include "net/task_group.h"
#include "tests/support/results.h"

namespace egret::net {
namespace {

using test::must;

const Network own_network = host_network;

Listener listen_on_loopback() {
  return must(Listener::open(own_network, {IpAddress::loopback(), 0}));
}

TEST(Dialler, GoesOnToTheNextAddressAndReportsTheFirstFailure) {
  const auto script = []() -> Task<> {
    const Listener open = listen_on_loopback();
    const Endpoint closed = listen_on_loopback().address();
    const std::vector addresses{closed, open.address()};
    const auto reached = co_await dial(own_network, addresses);
    EXPECT_EQ(reached->peer(), open.address());
    const auto refused = co_await dial(own_network, std::span(addresses).first(1));
    EXPECT_THAT(test::error_of(refused), testing::HasSubstr(closed.text()));
  };
  Loop().run(script());
}

// The kernel reports the two as one change.
TEST(Socket, AnEndThatCameWithTheLastBytesIsSeen) {
  const auto script = []() -> Task<> {
    Listener listener = listen_on_loopback();
    const std::vector addresses{listener.address()};
    auto client = co_await dial(own_network, addresses);
    Socket server = co_await listener.accept();
    must(client->write("last"));
    client->finish();
    co_await sleep_for({});

    std::string bytes(100, 0);
    EXPECT_EQ(must(server.read(bytes)).size, 4U);
    co_await server.readable().or_for(std::chrono::seconds(30));
    EXPECT_TRUE(must(server.read(bytes)).ended);
  };
  Loop().run(script());
}

Task<> restore_limit_soon(rlimit limit) {
  co_await sleep_for(std::chrono::milliseconds(1));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

TEST(Listener, SurvivesRunningOutOfDescriptors) {
  const auto script = []() -> Task<> {
    Listener listener = listen_on_loopback();
    const std::vector addresses{listener.address()};
    const auto client = co_await dial(own_network, addresses);

    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    TaskGroup background;
    background.spawn(restore_limit_soon(limit));
    limit.rlim_cur = 0;
    ::setrlimit(RLIMIT_NOFILE, &limit);
    const Socket accepted = co_await listener.accept();
    EXPECT_EQ(background.size(), 0U);
    EXPECT_EQ(accepted.peer(), client->local());
  };
  Loop().run(script());
}

}  // namespace
}  // namespace egret::net
