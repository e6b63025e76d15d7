#include "cli/demo/origin.h"

#include "net/task_group.h"
#include "proxy/codec/http2_client.h"
#include "proxy/limits.h"
#include "proxy/pipeline/replies.h"

namespace egret::cli {

net::Task<> DemoOrigin::serve(net::Listener listener) {
  net::TaskGroup connections;
  for (;;) {
    net::Socket socket = co_await listener.accept();
    connections.spawn(serve_connection(std::move(socket)));
  }
}

net::Task<> DemoOrigin::serve_connection(net::Socket socket) {
  tls::Acceptor::Greeting greeting{Host(socket.local().address)};
  const auto stream = co_await acceptor_.accept(std::move(socket), greeting);
  if (!stream) co_return;
  const proxy::ExchangeHandler handle = [this](proxy::ClientExchange& client) {
    return answer(client);
  };
  net::Latch never;
  proxy::Budget budget(proxy::limits::agent_memory);
  co_await proxy::serve_http2(**stream, Scheme::https, handle, never, budget);
}

net::Task<> DemoOrigin::answer(proxy::ClientExchange& client) {
  const bool authorised = client.head().headers.find("authorization") == "Bearer " + key_;
  ++requests_;
  if (authorised) ++authorised_requests_;

  proxy::Reply reply{{401}, "origin: that is not my key\n"};
  if (authorised) reply = {{200}, "origin: that is the real key. Welcome.\n"};
  reply.head.body = http::Extent::of(reply.body.size());
  return proxy::send_reply(client, std::move(reply));
}

}  // namespace egret::cli
