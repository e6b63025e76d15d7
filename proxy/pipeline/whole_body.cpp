#include "proxy/pipeline/whole_body.h"

#include "proxy/limits.h"

namespace egret::proxy {
namespace {

WholeBody::Lack body_too_large() {
  return Denial{"body_too_large",
                fmt::format("this body must be inspected whole, and is over the limit of {} MiB",
                            limits::whole_body_size >> 20),
                413};
}

}  // namespace

net::Task<Result<WholeBody::Read, WholeBody::Lack>> WholeBody::read(ClientExchange& client,
                                                                    const http::RequestHead& head,
                                                                    Body& body,
                                                                    PrefixTest is_enough) {
  if (!is_enough && head.body.size > limits::whole_body_size) co_return body_too_large();
  if (head.expects_continue && !std::exchange(has_asked_, true)) {
    const http::ResponseHead go_on{100, "Continue"};
    const Progress told = co_await client.send_interim(go_on);
    if (!told) co_return Lack(told.error());
  }
  const net::Time deadline = net::Clock::now() + limits::whole_body_time;
  for (std::string text;;) {
    const auto chunk = body.take();
    if (!chunk) co_return Lack(chunk.error());
    const std::size_t size = text.size() + chunk->bytes.size();
    if (size > limits::whole_body_size) co_return body_too_large();
    if (!claim_.resize(size + chunk->bytes.size(), Need::work_begun))
      co_return Lack(out_of_memory(Side::client));
    // A declared length earns room only as its bytes come.
    if (size > text.capacity()) text.reserve(std::min<std::size_t>(head.body.size, 4 * size));
    text += chunk->bytes;
    if (chunk->last || (is_enough && is_enough(text))) {
      auto held = std::make_shared<const std::string>(std::move(text));
      co_return Read{std::move(held), chunk->last};
    }
    if (net::Clock::now() >= deadline)
      co_return Lack(bad_request("its body did not arrive in time"));
    if (chunk->is_pause()) co_await body.more().or_until(deadline);
  }
}

}  // namespace egret::proxy
