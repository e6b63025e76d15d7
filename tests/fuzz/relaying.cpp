#include "tests/fuzz/relaying.h"

#include "proxy/codec/http1_client.h"
#include "proxy/codec/http1_origin.h"
#include "tests/fuzz/streams.h"

namespace egret::fuzz {
namespace {

FieldList listed(const http::Headers& headers) {
  FieldList fields;
  for (const http::Field field : headers) fields.emplace_back(field.name, field.value);
  return fields;
}

class WatchedBody final : public proxy::Body {
 public:
  WatchedBody(proxy::Body& source, Message& seen) : source_(source), seen_(seen) {}

  Result<proxy::Chunk, proxy::Failure> take() override {
    auto chunk = source_.take();
    if (chunk) seen_.body += chunk->bytes;
    return chunk;
  }
  net::Wait more() override { return source_.more(); }
  const http::Headers& trailers() const override { return source_.trailers(); }

  // Only a body of no stated length has room for them.
  void note_trailers(http::Extent extent) {
    if (extent.kind == http::Extent::Kind::open) seen_.trailers = listed(trailers());
  }

 private:
  proxy::Body& source_;
  Message& seen_;
};

}  // namespace

net::Task<> relay_request(proxy::ClientExchange& client, Relayed& relayed) {
  const http::RequestHead& head = client.head();
  if (client.flaw() || head.body.is_tunnel()) co_return;
  relayed.read = {head.method + " " + head.target, listed(head.headers)};
  WatchedBody body(client.body(), relayed.read);
  proxy::Http1Origin origin(std::make_unique<MemoryStream>(Pieces(), relayed.written), false, {});
  const http::SecretFields no_secrets;
  const proxy::Progress sent = co_await origin.send(head, no_secrets, body);
  relayed.whole = sent.ok();
  body.note_trailers(head.body);
}

net::Task<> relay_response(proxy::OriginExchange& origin, std::string method, Relayed& relayed) {
  const std::string request = method + " / HTTP/1.1\r\nHost: a.test\r\n\r\n";
  MemoryStream stream(Pieces(1, request), relayed.written);
  const net::Latch closing;
  proxy::Http1Client client(stream, closing);
  co_await client.next_request();
  const http::SecretFields no_secrets;
  const proxy::Progress asked = co_await origin.send(client.head(), no_secrets, client.body());
  for (bool waiting = asked.ok(); waiting;) {
    const auto head = co_await origin.receive(client.head());
    if (!head) co_return;
    waiting = head->is_interim();
    if (waiting) continue;
    relayed.read = {std::to_string(head->status), listed(head->headers)};
    WatchedBody body(origin.body(), relayed.read);
    const proxy::Progress sent = co_await client.respond(*head, body);
    relayed.whole = sent.ok();
    body.note_trailers(head->body);
  }
}

void check_written(const Relayed& relayed, std::string_view method) {
  std::string_view rest = relayed.written;
  const auto message = method.empty() ? take_request(rest) : take_response(rest, method);
  require(message || !relayed.whole, "what is written is strict HTTP/1", relayed.written);
  if (!message) return;
  require(rest.empty(), "nothing follows the one message", relayed.written);
  if (relayed.whole) {
    require_same(message->meaning(), relayed.read.meaning(), "what is written is what was read");
  } else {
    require(!contains(relayed.written, "\r\nTransfer-Encoding: chunked\r\n") ||
                contains(relayed.read.body, "Transfer-Encoding"),
            "a body that breaks off gets no last chunk", relayed.written);
  }
}

}  // namespace egret::fuzz
