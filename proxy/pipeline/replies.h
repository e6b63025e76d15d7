// The responses that the gateway writes itself.
#pragma once

#include <string>

#include "http/head.h"
#include "proxy/codec/exchange.h"
#include "proxy/pipeline/denial.h"
#include "proxy/pipeline/request.h"

namespace egret::proxy {

struct Reply {
  http::ResponseHead head;
  std::string body;
  bool follows_body = false;  // Its client reads nothing until it has sent all of its request.
};

// What a client is told when `what`, a request's summary, is refused.
std::string denial_message(std::string_view what, const Denial& denial);

// Clients differ in what they show of an error, so the reason is in the body, the status line and
// the headers alike.
Reply denial_reply(const Request& request, const Denial& denial);

// For a client that is not let in: 407 if it is not known.
Reply login_reply(const http::RequestHead& head, const Denial& denial);

// 502 or 504 for an origin's failure, and 400 for a client's.
Reply failure_reply(const Request& request, const Failure& failure);

net::Task<> send_reply(ClientExchange& client, Reply reply);

}  // namespace egret::proxy
