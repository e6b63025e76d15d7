#pragma once

#include <string>
#include <string_view>

#include "policy/rule.h"

namespace egret::policy {

// The request that a client would send for a method and a URL as a person types them.
struct TypedRequest {
  std::string method;
  Destination destination;
  std::string path;        // Without the query,
  std::string parameters;  // which is this, without the `?`.

  // A URL with no scheme is HTTPS. `GET wss://…` is a WebSocket upgrade.
  static Result<TypedRequest> parse(std::string_view method, std::string_view url);

  Query query() const { return {method, destination, path}; }
};

}  // namespace egret::policy
