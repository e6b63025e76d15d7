#pragma once

#include <string>

#include "base/result.h"

namespace egret::proxy {

enum class Side { client, origin };

// Why an exchange could not go on, whose doing that was, and whether another try is safe.
struct Failure {
  enum class Kind {
    broken,
    malformed,
    refused,     // For what a stage has found in a body.
    unallowed,   // The rules do not allow one of a WebSocket's messages.
    over_limit,  // The rest of a body would pass one of the policy's limits.
    timed_out,
    unanswered,     // A connection that had been idle closed. The origin may have acted.
    unprocessed,    // The origin has certainly not acted.
    needs_http1,    // The same, and it asks for HTTP/1.1.
    out_of_memory,  // The agent has used up its share of the gateway.
    out_of_connections,
  };

  Side side = Side::origin;
  std::string message;
  Kind kind = Kind::broken;

  bool is_refusal() const {
    return kind == Kind::refused || kind == Kind::unallowed || kind == Kind::over_limit;
  }
  bool is_over_share() const {
    return kind == Kind::out_of_memory || kind == Kind::out_of_connections;
  }
};

using Progress = Result<void, Failure>;

}  // namespace egret::proxy
