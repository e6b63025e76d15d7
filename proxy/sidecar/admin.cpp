#include "proxy/sidecar/admin.h"

#include "proxy/codec/http1_client.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

Reply text_reply(int status, std::string reason, std::string body,
                 std::string_view type = "text/plain; charset=utf-8") {
  Reply reply{{status, std::move(reason), {}, http::Extent::of(body.size())}, std::move(body)};
  reply.head.headers.add("Content-Type", type);
  reply.head.headers.add("Content-Length", std::to_string(reply.body.size()));
  reply.head.headers.add("Cache-Control", "no-store");
  return reply;
}

net::Task<> serve_briefly(net::Task<> client) {
  co_await net::within(limits::admin_connection_time, std::move(client));
}

}  // namespace

net::Task<> Admin::serve(net::Listener listener) {
  net::TaskGroup clients;
  for (;;) {
    while (clients.size() == limits::admin_connections) co_await clients.one_ends();
    net::Socket socket = co_await listener.accept();
    clients.spawn(serve_briefly(serve_client(std::move(socket))));
  }
}

// One request to a connection, so that idle ones cannot crowd a probe out.
net::Task<> Admin::serve_client(net::Socket socket) {
  net::Latch closing;
  closing.set();
  Http1Client client(socket, closing);
  const bool has_request = co_await client.next_request();
  if (!has_request) co_return;
  Reply reply = client.flaw() ? text_reply(400, "Bad Request", "that is not valid HTTP\n")
                              : answer(client.head());
  if (client.head().method == "HEAD") {
    reply.body.clear();
    reply.head.body = {};
  }
  co_await send_reply(client, std::move(reply));
  co_await client.close();
}

Reply Admin::answer(const http::RequestHead& head) const {
  if (head.method != "GET" && head.method != "HEAD") {
    Reply reply = text_reply(405, "Method Not Allowed", "this is not the proxy's listener\n");
    reply.head.headers.add("Allow", "GET, HEAD");
    return reply;
  }
  if (head.path() == "/healthz") return text_reply(200, "OK", "ok\n");
  if (head.path() == "/readyz") {
    const Status ready = readiness_();
    if (ready) return text_reply(200, "OK", "ready\n");
    return text_reply(503, "Service Unavailable", ready.error().message + "\n");
  }
  if (head.path() == "/metrics") {
    return text_reply(200, "OK", metrics_(), "text/plain; version=0.0.4; charset=utf-8");
  }
  return text_reply(404, "Not Found", "there is /healthz, /readyz and /metrics\n");
}

}  // namespace egret::proxy
