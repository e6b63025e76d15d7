// Gives each target the inputs in its corpus: one on each line, escaped as for `printf %b`.
#include <gtest/gtest.h>

#include <fstream>

#include "base/encoding.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

std::string input_on(std::string_view line) {
  std::string bytes(take_until(line, '\\'));
  while (!line.empty()) {
    const std::string_view kind = take(line, 1);
    bytes +=
        kind == "x"
            ? from_hex(take(line, 2)).value()
            : std::string(1, std::string_view("\r\n\t\\").at(std::string_view("rnt\\").find(kind)));
    bytes += take_until(line, '\\');
  }
  return bytes;
}

void replay(const std::string& name, bool (*target)(std::string_view)) {
  std::ifstream corpus(EGRET_CORPUS "/" + name + ".txt");
  std::size_t count = 0;
  std::size_t accepted = 0;
  for (std::string line; std::getline(corpus, line);) {
    ++count;
    EXPECT_NO_THROW(accepted += target(input_on(line)) ? 1U : 0U) << name << ".txt:" << count;
  }
  EXPECT_GE(accepted, 3U);
  EXPECT_GE(count - accepted, 3U);
}

TEST(Replay, Bodies) { replay("bodies", bodies); }
TEST(Replay, ClientHello) { replay("client_hello", client_hello); }
TEST(Replay, Dns) { replay("dns", dns); }
TEST(Replay, Graphql) { replay("graphql", graphql); }
TEST(Replay, Http1) { replay("http1", http1); }
TEST(Replay, Http2) { replay("http2", http2); }
TEST(Replay, Mcp) { replay("mcp", mcp); }
TEST(Replay, Paths) { replay("paths", paths); }
TEST(Replay, Push) { replay("push", push); }
TEST(Replay, Records) { replay("records", records); }
TEST(Replay, Rules) { replay("rules", rules); }
TEST(Replay, Scrub) { replay("scrub", scrub); }
TEST(Replay, Signatures) { replay("signatures", signatures); }
TEST(Replay, Socks) { replay("socks", socks); }
TEST(Replay, Tokens) { replay("tokens", tokens); }
TEST(Replay, Usage) { replay("usage", usage); }
TEST(Replay, WebSocket) { replay("websocket", websocket); }

}  // namespace
}  // namespace egret::fuzz
