#include "proxy/origin/own_requests.h"

#include <system_error>

#include "base/thread.h"
#include "net/loop.h"
#include "proxy/codec/http1_origin.h"
#include "proxy/limits.h"
#include "proxy/origin/origin_dialler.h"
#include "proxy/pipeline/injection.h"

namespace egret::proxy {
namespace {

using Fetched = Result<vault::WebResponse>;

net::Task<Result<vault::WebResponse, Failure>> converse(Http1Origin& origin,
                                                        const vault::WebRequest& request,
                                                        const BodySink& sink) {
  http::RequestHead head{request.method, request.url.target};
  head.headers.add("Host", request.url.destination.authority());
  head.headers.add("User-Agent", "egret");
  if (request.method != "GET") head.body = http::Extent::of(request.body.size());
  Injection sent(head);
  for (const auto& header : request.headers)
    sent.set_header(header.name, Secret(header.value.reveal()));
  TextBody body(request.body.reveal());
  EGRET_CO_TRY(co_await origin.send(sent.head(), sent.fields(), body));

  vault::WebResponse response;
  while (response.status < 200) {
    EGRET_CO_ASSIGN(const http::ResponseHead received, co_await origin.receive(head));
    response.status = received.status;
  }
  for (;;) {
    EGRET_CO_ASSIGN(const Chunk chunk, origin.body().take());
    sink ? sink(chunk.bytes) : response.body.append(chunk.bytes);
    if (response.body.size() > limits::fetched_body_size) {
      co_return Failure{Side::origin, "its answer is over the limit of 1 MiB"};
    }
    if (chunk.last) co_return std::move(response);
    if (chunk.is_pause()) co_await origin.body().more();
  }
}

net::Task<> finish_in_time(net::Task<Fetched> work, std::chrono::seconds limit, Fetched& outcome) {
  auto done = co_await net::within(limit, std::move(work));
  if (done) outcome = std::move(*done);
}

}  // namespace

net::Task<Fetched> fetch_own(const vault::WebRequest& request, policy::Upstream upstream,
                             std::shared_ptr<const tls::ExtraRoots> roots, BodySink sink) {
  const Destination& destination = request.url.destination;
  // The operator named it, so like a mirror it may be at any address.
  upstream.mirrors.push_back(destination);
  net::Resolver resolver;
  const auto route = co_await Route::find(resolver, upstream, destination);
  if (!route) {
    const auto* failure = std::get_if<Failure>(&route.error());
    co_return Error{failure != nullptr ? failure->message : std::get<Denial>(route.error()).detail};
  }
  OriginDialler dialler(std::move(roots));
  EGRET_CO_ASSIGN(auto connection, co_await dialler.dial_own(destination, *route));
  Http1Origin origin(std::move(connection.stream), false, nullptr);
  auto response = co_await converse(origin, request, sink);
  if (!response) co_return error("{}: {}", destination.authority(), response.error().message);
  co_return std::move(*response);
}

vault::Web make_web(policy::Upstream upstream, std::shared_ptr<const tls::ExtraRoots> roots) {
  return [way = std::make_shared<const policy::Upstream>(std::move(upstream)),
          roots = std::move(roots)](const vault::WebRequest& request) -> Fetched {
    auto trusted = roots;
    if (!request.roots.empty()) {
      EGRET_ASSIGN(auto others, roots->with(request.roots));
      trusted = std::make_shared<const tls::ExtraRoots>(std::move(others));
    }
    Fetched outcome = error("{} did not answer within {}s", request.url.destination.authority(),
                            request.timeout.count());
    // On the main thread, a write to a closed connection would raise SIGPIPE.
    thread_without_signals([&] {
      try {
        net::Loop().run(
            finish_in_time(fetch_own(request, *way, trusted), request.timeout, outcome));
      } catch (const std::system_error& failure) {
        outcome = Error{failure.what()};
      }
    }).join();
    return outcome;
  };
}

}  // namespace egret::proxy
