#include "http/http1_parser.h"

#include <gmock/gmock.h>

#include <random>

namespace egret::http {
namespace {

using testing::HasSubstr;

// The flaw of a request whose head has `lines` after a good request line and Host.
std::string flaw_with(std::string_view lines, std::string_view first = "POST / HTTP/1.1") {
  const std::string text = fmt::format("{}\r\nHost: a.test\r\n{}\r\n", first, lines);
  const auto size = HeadScanner().scan(text);
  if (!size) return size.error().message;
  RequestHead head;
  const auto hop = parse_request(text, head);
  return hop ? "none" : hop.error().message;
}

// Feeds `wire` in the pieces that `cuts` make. Gives the data, or the error after a `!`.
std::string decode_in_pieces(std::string_view wire, std::vector<std::size_t> cuts) {
  BodyDecoder decoder({Extent::Kind::open}, true);
  std::string pending;
  std::string data;
  std::size_t fed = 0;
  cuts.push_back(wire.size());
  for (const std::size_t cut : cuts) {
    pending += wire.substr(fed, cut - fed);
    fed = cut;
    const auto step = decoder.decode(pending);
    if (!step) return "!" + step.error().message;
    data += step->data;
    pending.erase(0, step->consumed);
  }
  if (!decoder.end_of_input()) return "!cut short";
  for (const Field field : decoder.trailers())
    data += fmt::format("|{}={}", field.name, field.value);
  return data + (pending.empty() ? "" : "|rest=" + pending);
}

TEST(RequestParser, AcceptsEachPlainFraming) {
  for (const auto* lines : {"", "Content-Length: 007\r\n", "transfer-encoding: Chunked\r\n"}) {
    EXPECT_EQ(flaw_with(lines), "none") << lines;
  }
}

TEST(RequestParser, RefusesWhatTwoServersCouldFrameDifferently) {
  for (const auto* lines : {
           "Content-Length: 1\r\nContent-Length: 1\r\n",
           "Content-Length: 1, 1\r\n",
           "Content-Length: +1\r\n",
           "Content-Length: 0x1\r\n",
           "Content-Length:\r\n",
           "Content-Length: 18446744073709551616\r\n",
           "Content-Length : 1\r\n",
           "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding: identity\r\nContent-Length: 1\r\n",
           "Transfer-Encoding: gzip, chunked\r\n",
           "Transfer-Encoding: chunked, identity\r\n",
           "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n",
           "Transfer-Encoding:\r\n chunked\r\n",
           "Transfer-Encoding: \vchunked\r\n",
           "A: b\nContent-Length: 1\r\n",
           "A: b\rContent-Length: 1\r\n",
           "Host: b.test\r\n",
           "Connection: upgrade\r\nUpgrade: websocket\r\n",
       }) {
    EXPECT_NE(flaw_with(lines), "none") << lines;
  }
  EXPECT_NE(flaw_with("Transfer-Encoding: chunked\r\n", "POST / HTTP/1.0"), "none");
  EXPECT_NE(flaw_with(std::string_view("A: b\0c\r\n", 8)), "none");
}

TEST(RequestParser, RefusesAnOddRequestLine) {
  for (const auto* line : {"GET /a b HTTP/1.1", "GET  / HTTP/1.1", "GET /\ta HTTP/1.1", "GET /",
                           "GET / HTTP/2.0", "GET / http/1.1", "G:T / HTTP/1.1"}) {
    EXPECT_NE(flaw_with("", line), "none") << line;
  }
}

TEST(RequestParser, StatesItsLimits) {
  EXPECT_EQ(flaw_with("A: " + std::string(100'000, 'a') + "\r\n"), "none");
  EXPECT_THAT(flaw_with("A: " + std::string(max_head_size, 'a') + "\r\n"), HasSubstr("128 KiB"));
  std::string many;
  for (std::size_t i = 0; i < max_field_count; ++i) many += "A: b\r\n";
  EXPECT_THAT(flaw_with(many), HasSubstr("1000 fields"));
}

TEST(HeadScanner, FindsTheEndWhenGivenOneByteAtATime) {
  const std::string_view text = "GET / HTTP/1.1\r\nHost: a\r\n\r\nbody";
  HeadScanner scanner;
  std::size_t given = 0;
  while (*scanner.scan(text.substr(0, given)) == 0) ++given;
  EXPECT_EQ(text.substr(given), "body");
}

TEST(ResponseParser, KnowsWhichResponsesHaveNoBody) {
  const auto kind = [](const char* method, std::string_view text) {
    ResponseHead head;
    EXPECT_TRUE(parse_response(text, {.method = method}, head));
    return head.body.kind;
  };
  using Kind = Extent::Kind;
  EXPECT_EQ(kind("HEAD", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"), Kind::none);
  EXPECT_EQ(kind("GET", "HTTP/1.1 304 \r\nContent-Length: 5\r\n\r\n"), Kind::none);
  EXPECT_EQ(kind("GET", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"), Kind::sized);
  EXPECT_EQ(kind("GET", "HTTP/1.1 200\r\n\r\n"), Kind::open);
}

TEST(BodyDecoder, GivesTheSameResultWhereverTheInputIsCut) {
  const std::string_view wire =
      "3;a=\"b\"\r\none\r\nA\r\n\r\n0\r\n\r\ntwo\r\n0\r\nX: y\r\nHost: z\r\n\r\nGET";
  for (std::size_t first = 0; first <= wire.size(); ++first) {
    for (std::size_t second = first; second <= wire.size(); ++second) {
      ASSERT_EQ(decode_in_pieces(wire, {first, second}), "one\r\n0\r\n\r\ntwo|X=y|rest=GET");
    }
  }
}

TEST(BodyDecoder, TakesAnEmptyBodyWhereverItIsCut) {
  const std::string_view wire = "0\r\n\r\n";
  for (std::size_t first = 0; first <= wire.size(); ++first) {
    for (std::size_t second = first; second <= wire.size(); ++second) {
      ASSERT_EQ(decode_in_pieces(wire, {first, second}), "");
    }
  }
}

TEST(BodyDecoder, NeverTakesAShortenedBodyForAWholeOne) {
  const std::string_view wire = "3\r\none\r\n0\r\nX: y\r\n\r\n";
  for (std::size_t size = 0; size < wire.size(); ++size) {
    EXPECT_EQ(decode_in_pieces(wire.substr(0, size), {}), "!cut short") << size;
  }
}

TEST(BodyDecoder, RefusesMalformedChunks) {
  for (const auto* wire :
       {"x\r\n\r\n\r\n", "-1\r\na\r\n0\r\n\r\n", "1\r\nabc\r\n0\r\n\r\n", "1\na\n0\n\n\r\n",
        "10000000000000001\r\na\r\n0\r\n\r\n", "1\r\naXX0\r\n\r\n", "0\r\nA: b\nC: d\r\n\r\n",
        "1;a\nb\r\na\r\n0\r\n\r\n", "1 1\r\na\r\n0\r\n\r\n", "0x1\r\na\r\n0\r\n\r\n",
        "0\r\nA: b\r\n c: d\r\n\r\n", "0\r\nA\r\n\r\n"}) {
    EXPECT_THAT(decode_in_pieces(wire, {}), testing::StartsWith("!")) << wire;
  }
}

TEST(BodyDecoder, BoundsChunkLinesAndTrailers) {
  const std::string filler(BodyDecoder::max_framing_size, 'a');
  EXPECT_THAT(decode_in_pieces("1;" + filler, {}), HasSubstr("32 KiB"));
  std::string trailers = "0\r\n";
  while (trailers.size() < filler.size()) trailers += "A: b\r\n";
  EXPECT_THAT(decode_in_pieces(trailers + "\r\n", {1000}), HasSubstr("32 KiB"));
  EXPECT_THAT(decode_in_pieces("0\r\nA: " + filler + "\r\n\r\n", {}), HasSubstr("32 KiB"));
}

TEST(BodyDecoder, DamagedInputGivesTheSameVerdictWholeAndInPieces) {
  std::mt19937 random(7);
  const std::string_view alphabet = "01a;\r\n: ";
  for (int round = 0; round < 5000; ++round) {
    std::string wire = "3\r\none\r\n1;a\r\n!\r\n0\r\nX: y\r\n\r\n";
    wire[random() % wire.size()] = alphabet[random() % alphabet.size()];
    const std::string whole = decode_in_pieces(wire, {});
    const std::string pieces = decode_in_pieces(wire, {random() % wire.size()});
    ASSERT_EQ(whole.starts_with('!') ? "!" : whole, pieces.starts_with('!') ? "!" : pieces) << wire;
  }
}

}  // namespace
}  // namespace egret::http
