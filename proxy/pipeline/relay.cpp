#include "proxy/pipeline/relay.h"

#include "proxy/limits.h"

namespace egret::proxy {
namespace {

class CountedBody final : public Body {
 public:
  CountedBody(Body& source, std::uint64_t& count) : source_(source), count_(count) {}

  Result<Chunk, Failure> take() override {
    auto chunk = source_.take();
    if (chunk) count_ += chunk->bytes.size();
    return chunk;
  }
  net::Wait more() override { return source_.more(); }
  const http::Headers& trailers() const override { return source_.trailers(); }

 private:
  Body& source_;
  std::uint64_t& count_;
};

// The two halves of a relay, and what they tell each other.
struct Halves {
  ClientExchange& client;
  OriginExchange& origin;
  const http::RequestHead& head;
  Upload& upload;
  Delivery& delivery;

  bool uploading = true;
  net::Signal changed;
  Failure client_failure;

  // Returns only if the client breaks off, which ends the whole exchange.
  net::Task<> send_request(const http::SecretFields& secrets) {
    Progress sent = co_await origin.send(head, secrets, upload);
    if (!sent && sent.error().side == Side::origin) {
      // The origin has stopped reading, and its response will say why. Many clients look at a
      // response only when they have sent everything.
      while (delivery.status == 0) co_await changed.wait();
      sent = {};
      if (!head.body.is_tunnel()) sent = co_await discard(upload);
    }
    if (!sent) {
      client_failure = sent.error();
      co_return;
    }
    uploading = false;
    changed.notify();
    co_await net::forever();
  }

  net::Task<Result<http::ResponseHead, Failure>> receive_final_head() {
    for (int interim = 0; interim <= limits::interim_responses; ++interim) {
      auto response = co_await origin.receive(head);
      if (!response || !response->is_interim()) co_return response;
      EGRET_CO_TRY(co_await client.send_interim(*response));
    }
    co_return Failure{Side::origin, "it sent too many interim responses"};
  }

  net::Task<Progress> pass_response() {
    EGRET_CO_ASSIGN(const http::ResponseHead response, co_await receive_final_head());
    const bool upgraded = response.body.is_tunnel();
    upload.commit();
    if (upgraded) upload.open_tunnel();
    delivery.status = response.status;
    changed.notify();

    CountedBody body(origin.body(), delivery.bytes);
    EGRET_CO_TRY(co_await client.respond(response, body));
    delivery.complete = true;

    // An origin that has said yes may still want the rest of the request.
    const bool accepted = head.body.is_tunnel() ? upgraded : response.status < 300;
    while (accepted && uploading) co_await changed.wait();
    co_return {};
  }
};

}  // namespace

net::Task<Progress> discard(Body& body) {
  for (;;) {
    EGRET_CO_ASSIGN(const Chunk chunk, body.take());
    if (chunk.last) co_return {};
    if (chunk.is_pause()) co_await body.more();
  }
}

net::Task<Progress> relay(ClientExchange& client, OriginExchange& origin,
                          const http::RequestHead& head, const http::SecretFields& secrets,
                          Upload& upload, Delivery& delivery) {
  delivery.begun = true;
  Halves halves{client, origin, head, upload, delivery};
  auto passed = co_await net::until(halves.pass_response(), halves.send_request(secrets));
  if (passed) co_return std::move(*passed);
  if (delivery.complete) co_return {};
  co_return std::move(halves.client_failure);
}

}  // namespace egret::proxy
