#include "tls-mitm/tls_stream.h"

#include <sys/socket.h>

#include <gtest/gtest.h>

#include <random>

#include "net/task_group.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"
#include "tls-mitm/acceptor.h"
#include "tls-mitm/connector.h"

namespace egret::tls {
namespace {

using test::must;

net::Task<> send_and_close(Acceptor& acceptor, Fd end, std::string_view text) {
  Acceptor::Greeting greeting{must(Host::parse("api.example.test"))};
  auto accepted = co_await acceptor.accept(net::Socket(std::move(end)), greeting);
  const auto stream = must(std::move(accepted));
  for (const std::size_t size : {1U, 16384U, 16385U, 131072U, 131073U, 1U << 20}) {
    const Status written = co_await net::write_all(*stream, text.substr(0, size));
    EXPECT_TRUE(written.ok());
    text.remove_prefix(std::min(size, text.size()));
  }
  stream->finish();
}

net::Task<> read_to_end(Connector& connector, Fd end, std::string& text) {
  const Host host = must(Host::parse("api.example.test"));
  auto connected = co_await connector.connect(net::Socket(std::move(end)), host, Offer::both);
  const auto stream = must(std::move(connected));
  for (std::string piece(5000, 0);;) {
    co_await stream->readable();
    const net::Received received = must(stream->read(piece));
    if (received.ended) co_return;
    text.append(piece, 0, received.size);
  }
}

net::Task<> write_again_after_cancelling(Acceptor& acceptor, Fd end, std::string_view text) {
  Acceptor::Greeting greeting{must(Host::parse("api.example.test"))};
  auto accepted = co_await acceptor.accept(net::Socket(std::move(end)), greeting);
  const auto stream = must(std::move(accepted));
  EXPECT_EQ(must(stream->write(text)), 0U);
  EXPECT_FALSE(stream->write("something else").ok());
}

net::Task<> connect_and_never_read(Connector& connector, Fd end) {
  const Host host = must(Host::parse("api.example.test"));
  const auto connected = co_await connector.connect(net::Socket(std::move(end)), host, Offer::both);
  co_await net::forever();
}

class NarrowTls : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends_.data()), 0);
    const int room = 4096;
    ASSERT_EQ(::setsockopt(ends_[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room), 0);
    std::mt19937 random(1);
    for (char& c : text_) c = static_cast<char>(random());
  }

  const test::TempFolder state_;
  const Authority authority_ = must(Authority::open(state_.path()));
  Acceptor acceptor_{authority_};
  Connector connector_{
      std::make_shared<ExtraRoots>(must(ExtraRoots().with(authority_.certificate_pem())))};
  std::array<int, 2> ends_{};
  std::string text_ = std::string(500'000, 0);
  net::Loop loop_;
  net::TaskGroup peer_;
};

// The writer closes as soon as it is told that all was taken, so none may still be waiting.
TEST_F(NarrowTls, LongWritesPassWhole) {
  std::string received;
  peer_.spawn(send_and_close(acceptor_, Fd(ends_[0]), text_));
  loop_.run(read_to_end(connector_, Fd(ends_[1]), received));
  EXPECT_TRUE(received == text_);
}

TEST_F(NarrowTls, AWriteCannotTakeTheCountOfOneThatWasGivenUp) {
  peer_.spawn(connect_and_never_read(connector_, Fd(ends_[1])));
  loop_.run(write_again_after_cancelling(acceptor_, Fd(ends_[0]), text_));
}

}  // namespace
}  // namespace egret::tls
