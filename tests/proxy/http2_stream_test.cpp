#include "proxy/codec/http2_stream.h"

#include <sys/socket.h>

#include <gtest/gtest.h>

#include "net/socket.h"
#include "net/task_group.h"
#include "proxy/codec/http2_session.h"

namespace egret::proxy {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

// One download, between two sessions on one loop.
class Http2Download {
 public:
  Http2Download(std::size_t memory, std::size_t size) : budget_(memory), text_(size, 'x') {
    tasks_.spawn(server_.run());
    tasks_.spawn(client_.run());
  }

  // Whether more() sees what came while the reader was busy with something else.
  net::Task<> expect_more_after_a_pause() {
    tasks_.spawn(ask());
    EXPECT_TRUE(stream_.take()->is_pause());
    co_await let_it_flow();
    EXPECT_TRUE(stream_.more().await_ready());
  }

  net::Task<> read_slowly(std::size_t& largest_chunk) {
    tasks_.spawn(ask());
    std::size_t total = 0;
    for (bool last = false; !last;) {
      co_await let_it_flow();
      const Chunk chunk = *stream_.take();
      largest_chunk = std::max(largest_chunk, chunk.bytes.size());
      total += chunk.bytes.size();
      last = chunk.last;
    }
    EXPECT_EQ(total, text_.size());
  }

 private:
  static std::array<int, 2> make_ends() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    return ends;
  }

  static net::Task<> let_it_flow() {
    for (int turn = 0; turn < 200; ++turn) co_await net::sleep_for({});
  }

  net::Task<> ask() {
    const std::vector<http::OutgoingField> fields{
        {{":method", "GET"}}, {{":scheme", "https"}}, {{":authority", "a.test"}}, {{":path", "/"}}};
    TextBody none;
    const Progress sent = co_await stream_.send(fields, {}, none);
    EXPECT_TRUE(sent.ok());
  }

  net::Task<> answer(std::unique_ptr<Http2Stream> asked) {
    const std::vector<http::OutgoingField> fields{{{":status", "200"}}};
    TextBody body(text_);
    const Progress sent = co_await asked->send(fields, http::Extent::of(text_.size()), body);
    EXPECT_TRUE(sent.ok());
  }

  Budget budget_;
  std::string text_;
  std::array<int, 2> ends_ = make_ends();
  net::Socket servers_end_{Fd(ends_[0])};
  net::Socket clients_end_{Fd(ends_[1])};
  Http2Session server_{
      servers_end_, Side::client, budget_,
      [this](std::unique_ptr<Http2Stream> asked) { tasks_.spawn(answer(std::move(asked))); }};
  Http2Session client_{clients_end_, Side::origin, budget_};
  Http2Stream stream_{client_};
  net::TaskGroup tasks_;
};

std::size_t largest_chunk_with(std::size_t memory) {
  net::Loop loop;
  Http2Download download(memory, 12 * mebibyte);
  std::size_t largest = 0;
  loop.run(download.read_slowly(largest));
  return largest;
}

TEST(Http2Stream, DataThatCameAfterAPauseIsNotWaitedFor) {
  net::Loop loop;
  Http2Download download(16 * mebibyte, 10);
  loop.run(download.expect_more_after_a_pause());
}

TEST(Http2Stream, AWindowGrowsOnlyAsFarAsItsAgentCanAfford) {
  EXPECT_GT(largest_chunk_with(512 * mebibyte), mebibyte);
  EXPECT_LE(largest_chunk_with(16 * mebibyte), mebibyte);
}

}  // namespace
}  // namespace egret::proxy
