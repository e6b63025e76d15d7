#include "proxy/pipeline/filtered_origin.h"

#include "proxy/agent.h"

namespace egret::proxy {
namespace {

Failure failure_of_filter(const Error& cause) {
  return {Side::origin, cause.message,
          cause.code == EPERM ? Failure::Kind::refused : Failure::Kind::broken};
}

}  // namespace

net::Task<Result<http::ResponseHead, Failure>> FilteredOrigin::receive(
    const http::RequestHead& sent) {
  auto response = co_await origin_.receive(sent);
  if (!response) co_return response;
  // What a tunnel carries is not inspected, and its head is the gateway's own.
  if (request_.carriage != policy::Carriage::http) co_return response;
  const auto& filters = request_.agent->stages.filters;
  for (const auto& filter : filters) {
    const Status passed = filter->filter_head(request_, *response, findings_);
    if (!passed) co_return failure_of_filter(passed.error());
  }
  if (response->is_interim() || response->body.is_empty()) co_return response;

  if (response->body.is_tunnel()) body_ = &frames_.emplace(*body_, Side::origin);
  for (const auto& filter : filters) {
    auto opened = filter->open_body(request_, *response, findings_);
    if (!opened) co_return failure_of_filter(opened.error());
    if (!*opened) continue;
    FilteredBody& layer = layers_.emplace_front(*body_, std::move(*opened), budget_);
    body_ = &layer;
    if (layer.prefers_whole()) EGRET_CO_TRY(co_await layer.gather(*response));
  }
  co_return response;
}

}  // namespace egret::proxy
