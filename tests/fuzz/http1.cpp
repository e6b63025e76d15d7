// The input is `q` for a client's bytes, or `g` or `h` for an origin's answer to GET or HEAD; then
// the manner of cutting; then the bytes.
#include "proxy/codec/http1_client.h"
#include "proxy/codec/http1_origin.h"
#include "tests/fuzz/relaying.h"
#include "tests/fuzz/streams.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

net::Task<> serve_http1_pieces(Pieces pieces, std::deque<Relayed>& all) {
  std::string answers;
  MemoryStream stream(std::move(pieces), answers);
  const net::Latch closing;
  proxy::Http1Client client(stream, closing);
  const http::ResponseHead answer{204};
  for (;;) {
    const bool has_request = co_await client.next_request();
    if (!has_request) co_return;
    co_await relay_request(client, all.emplace_back());
    if (!all.back().whole) co_return;
    proxy::TextBody nothing;
    const proxy::Progress answered = co_await client.respond(answer, nothing);
    if (!answered) co_return;
  }
}

net::Task<> fetch_http1_pieces(Pieces pieces, std::string method, Relayed& relayed) {
  std::string request;
  proxy::Http1Origin origin(std::make_unique<MemoryStream>(std::move(pieces), request), false, {});
  co_await relay_response(origin, std::move(method), relayed);
}

// The whole messages, which are requests if `method` is empty.
std::vector<Message> http1_messages(const Pieces& pieces, const std::string& method) {
  std::deque<Relayed> all;
  run(method.empty() ? serve_http1_pieces(pieces, all)
                     : fetch_http1_pieces(pieces, method, all.emplace_back()));
  std::vector<Message> messages;
  for (const Relayed& relayed : all) {
    check_written(relayed, method);
    if (relayed.whole) messages.push_back(relayed.read);
  }
  return messages;
}

std::string meaning_of_all(const std::vector<Message>& messages) {
  std::string text;
  for (const Message& message : messages) text += message.meaning();
  return text;
}

void compare_with_model(std::string_view bytes, const Message& read, const Message& modelled) {
  require_same(read.start, modelled.start, "the model reads the same first line");
  require_same(read.body, modelled.body, "the model reads the same body");
  for (const auto& field : read.fields) {
    require(std::ranges::count(modelled.fields, field) > 0, "the model finds each field", bytes);
  }
}

}  // namespace

bool http1(std::string_view bytes) {
  const std::string_view kind = take(bytes, 1);
  const std::size_t manner = take_number(bytes);
  const std::string method = kind == "g" ? "GET" : kind == "h" ? "HEAD" : "";
  const auto messages = http1_messages({bytes}, method);
  require_same(meaning_of_all(messages), meaning_of_all(http1_messages(cut(bytes, manner), method)),
               "cutting changes nothing");

  std::string_view rest = bytes;
  for (const Message& message : messages) {
    while (rest.starts_with("\r\n")) take(rest, 2);
    const std::string_view start = rest;
    const auto modelled = method.empty() ? take_request(rest) : take_response(rest, method);
    // Origins are forgiven more than clients are.
    if (!method.empty() && (!modelled || modelled->start.starts_with('1'))) break;
    require(modelled.has_value(), "a request that is taken is strict HTTP/1", start);
    compare_with_model(start, message, *modelled);
  }
  return !messages.empty();
}

}  // namespace egret::fuzz
