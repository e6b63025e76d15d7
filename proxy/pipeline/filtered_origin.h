#pragma once

#include <forward_list>
#include <optional>

#include "proxy/codec/exchange.h"
#include "proxy/codec/websocket_body.h"
#include "proxy/pipeline/filtered_body.h"

namespace egret::proxy {

// An origin's exchange, as it looks through the filters of the request's agent.
class FilteredOrigin final : public OriginExchange {
 public:
  FilteredOrigin(OriginExchange& origin, const Request& request, Findings& findings, Budget& budget)
      : origin_(origin), request_(request), findings_(findings), budget_(budget) {}

  net::Task<Progress> send(const http::RequestHead& head, const http::SecretFields& secrets,
                           Body& body) override {
    return origin_.send(head, secrets, body);
  }
  net::Task<Result<http::ResponseHead, Failure>> receive(const http::RequestHead& sent) override;
  Body& body() override { return *body_; }

 private:
  OriginExchange& origin_;
  const Request& request_;
  Findings& findings_;
  Budget& budget_;
  std::optional<WebSocketBody> frames_;
  std::forward_list<FilteredBody> layers_;
  Body* body_ = &origin_.body();  // The outermost of all these.
};

}  // namespace egret::proxy
