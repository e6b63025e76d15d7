#include "proxy/server/http_service.h"

#include "proxy/codec/http1_client.h"
#include "proxy/codec/http2_client.h"
#include "proxy/limits.h"
#include "tls-mitm/alpn.h"

namespace egret::proxy {
namespace {

constexpr std::string_view tls_handshake_record = "\x16";
constexpr std::string_view http2_preface_start = "PRI ";

// A client that checks the certificate after the handshake closes within this time.
constexpr auto verdict_time = std::chrono::seconds(1);
constexpr auto handshake_pause = std::chrono::milliseconds(50);

net::Task<net::Pulse> first_pulse(net::Stream& stream) {
  const net::Time deadline = net::Clock::now() + verdict_time;
  for (;;) {
    const bool in_time = co_await stream.readable().or_until(deadline);
    const net::Pulse pulse = stream.pulse();
    if (pulse != net::Pulse::quiet || !in_time) co_return pulse;
  }
}

}  // namespace

bool HttpService::expects(const Destination& target) const {
  const policy::Policy& policy = pipeline_.policy();
  const auto is_expected = [&](Scheme scheme) {
    const Destination destination{scheme, target.host, target.port};
    return target.port == default_port(scheme) || policy.expects(destination);
  };
  return is_expected(Scheme::https) || is_expected(Scheme::http);
}

void HttpService::note_closed_port(const Entry& entry) {
  const Destination& target = entry.target.value();
  journal_.record_refused({entry.client, "tcp", target.host, target.port},
                          port_closed(target.host, target.port));
}

// The port does not tell the protocol: some clients tunnel plain HTTP.
net::Task<> HttpService::serve(net::Socket& socket, Entry& entry) {
  Destination& target = entry.target.value();
  const bool expected = expects(target);
  const std::string start =
      co_await net::peek(socket, http2_preface_start,
                         expected ? limits::request_head_time : limits::unexpected_port_time);
  if (start.empty()) {
    // The client may be waiting for a database or the like to speak first.
    if (!expected) note_closed_port(entry);
  } else if (start.starts_with(tls_handshake_record)) {
    const auto stream = co_await accept_tls(socket, entry);
    if (stream) co_await serve_requests(*stream, entry, stream->protocol() == tls::http2_protocol);
  } else {
    target.scheme = Scheme::http;
    entry.cleartext_http2 = start == http2_preface_start;
    co_await serve_requests(socket, entry, entry.cleartext_http2);
  }
}

net::Task<> HttpService::serve_by_host(net::Socket& socket, Entry& entry) {
  const std::string start =
      co_await net::peek(socket, http2_preface_start, limits::request_head_time);
  entry.transparent = true;
  entry.cleartext_http2 = start == http2_preface_start;
  if (!start.empty()) co_await serve_requests(socket, entry, entry.cleartext_http2);
}

net::Task<std::unique_ptr<tls::TlsStream>> HttpService::accept_tls(net::Socket& socket,
                                                                   Entry& entry) {
  const Host& host = entry.target.value().host;
  Claim claim(share_.handshakes());
  for (auto waited = net::Duration(); !claim.resize(limits::handshake_cost, Need::connection);
       waited += handshake_pause) {
    if (waited >= limits::client_handshake_time) {
      journal_.record_refused({entry.client, "tls", host, entry.target->port},
                              over_share(out_of_memory(Side::client)));
      co_return nullptr;
    }
    co_await net::sleep_for(handshake_pause);
  }
  tls::Acceptor::Greeting greeting{host};
  auto stream = co_await net::within(limits::client_handshake_time,
                                     acceptor_.accept(std::move(socket), greeting));
  claim.shrink_to(0);
  entry.server_name = std::move(greeting.server_name);
  if (!stream || !*stream) {
    const std::string how = stream ? stream->error().message : "it took too long";
    const bool refused = stream && stream->error().code == tls::peer_sent_alert;
    refused ? distrust_.note_refusal(entry, how) : distrust_.note_departure(entry, how);
    co_return nullptr;
  }
  const net::Pulse pulse = co_await first_pulse(***stream);
  if (pulse == net::Pulse::closed) {
    distrust_.note_departure(entry, "it closed the connection on seeing it");
    co_return nullptr;
  }
  distrust_.note_use(host);
  co_return std::move(**stream);
}

net::Task<> HttpService::serve_requests(net::Stream& stream, const Entry& entry, bool http2) {
  if (http2) {
    const ExchangeHandler handle = [&](ClientExchange& client) {
      return pipeline_.handle(client, entry);
    };
    const Scheme scheme = entry.cleartext_http2 ? Scheme::http : Scheme::https;
    co_return co_await serve_http2(stream, scheme, handle, closing_, share_.memory());
  }
  Http1Client client(stream, closing_);
  client.charge_to(share_.memory());
  for (;;) {
    const bool has_request = co_await client.next_request();
    if (!has_request || !client.charge_to(share_.memory())) break;
    co_await pipeline_.handle(client, entry);
  }
  co_await client.close();
}

}  // namespace egret::proxy
