// The input begins as http1's does, or with `t` for a client that has little memory. It goes on
// with frames, each ended by `|`. A frame is a digit each for its type, flags and stream, and then
// its payload. The types `H` and `C` are HEADERS and CONTINUATION with a payload of
// `name=value^name=value`, and `X` is bytes with no frame.
#include "proxy/codec/http2_client.h"
#include "proxy/codec/http2_origin.h"
#include "tests/fuzz/relaying.h"
#include "tests/fuzz/streams.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

void append_hpack_text(std::string_view text, std::string& out) {
  std::size_t size = text.size();
  if (size >= 127) {
    out += '\x7F';
    for (size -= 127; size >= 128; size /= 128) out += static_cast<char>(size % 128 + 128);
  }
  out.append(1, static_cast<char>(size)).append(text);
}

std::string hpack_literals(std::string_view fields) {
  std::string block;
  while (!fields.empty()) {
    std::string_view field = take_until(fields, '^');
    block += '\x40';  // It enters the table, for a raw block to refer to.
    append_hpack_text(take_until(field, '='), block);
    append_hpack_text(field, block);
  }
  return block;
}

std::string http2_frames(std::string_view script) {
  std::string wire = big_endian(4, 4) + big_endian(0, 5);  // Empty SETTINGS.
  while (!script.empty()) {
    std::string_view frame = take_until(script, '|');
    const std::size_t letter = take_number(frame);
    if (letter == 'X') {
      wire += frame;
      continue;
    }
    const std::size_t type = letter == 'H' ? 1 : letter == 'C' ? 9 : letter % 16;
    const std::size_t flags = take_number(frame) ^ '0';
    const std::size_t stream = take_number(frame) ^ '0';
    const std::string payload =
        letter == 'H' || letter == 'C' ? hpack_literals(frame) : std::string(frame);
    wire += big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) +
            big_endian(stream, 4) + payload;
  }
  return wire;
}

net::Task<> answer_stream(proxy::ClientExchange& client, Relayed& relayed) {
  co_await relay_request(client, relayed);
  const std::string text = relayed.read.body + "answered";
  const http::ResponseHead head{200, "OK", {}, http::Extent::of(text.size())};
  proxy::TextBody body(text);
  [[maybe_unused]] const proxy::Progress answered = co_await client.respond(head, body);
}

net::Task<> serve_http2_pieces(Pieces pieces, proxy::Budget& budget, std::deque<Relayed>& all,
                               std::string& frames) {
  pieces.insert(pieces.begin(), "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  MemoryStream stream(std::move(pieces), frames);
  net::Latch closing;
  const proxy::ExchangeHandler handle = [&all](proxy::ClientExchange& client) {
    return answer_stream(client, all.emplace_back());
  };
  co_await proxy::serve_http2(stream, Scheme::https, handle, closing, budget);
}

net::Task<> fetch_http2_pieces(Pieces pieces, proxy::Budget& budget, std::string method,
                               Relayed& relayed, std::string& frames) {
  pieces.insert(pieces.begin(), 4, {});  // Turns in which the request goes out.
  auto origin = std::make_shared<proxy::Http2Origin>(
      std::make_unique<MemoryStream>(std::move(pieces), frames), Scheme::https, budget);
  auto exchange = origin->begin();
  co_await relay_response(*exchange, std::move(method), relayed);
  exchange.reset();
}

std::deque<Relayed> http2_messages(const Pieces& pieces, const std::string& method,
                                   std::size_t memory) {
  proxy::Budget budget(memory);
  std::deque<Relayed> all;
  std::string frames;
  run(method.empty() ? serve_http2_pieces(pieces, budget, all, frames)
                     : fetch_http2_pieces(pieces, budget, method, all.emplace_back(), frames));
  require(budget.used() == 0, "all that was claimed is given back");
  for (const Relayed& relayed : all) check_written(relayed, method);
  return all;
}

}  // namespace

bool http2(std::string_view bytes) {
  constexpr std::size_t never_refused = 64;  // Fewer streams than a connection may have at once.
  const std::string_view kind = take(bytes, 1);
  const std::size_t manner = take_number(bytes);
  const std::string method = kind == "g" ? "GET" : kind == "h" ? "HEAD" : "";
  const std::size_t memory = std::size_t{kind == "t" ? 64U : 16384U} << 10;
  const std::string wire = http2_frames(bytes);
  const auto at_once = http2_messages({wire}, method, memory);
  const auto in_pieces = http2_messages(cut(wire, manner), method, memory);

  // An error that comes with a message may overtake it, so either side may lack one.
  // Which streams find no memory depends on timing, too.
  bool accepted = false;
  for (std::size_t i = 0; i < std::min({at_once.size(), in_pieces.size(), never_refused}); ++i) {
    if (kind == "t" || !at_once[i].whole || !in_pieces[i].whole) continue;
    require_same(at_once[i].read.meaning(), in_pieces[i].read.meaning(), "cutting changes nothing");
    accepted = true;
  }
  return accepted;
}

}  // namespace egret::fuzz
