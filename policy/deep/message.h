#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "http/headers.h"
#include "policy/deep/act.h"
#include "policy/rule.h"

namespace egret::policy {

// All of a request that rules can see. Everything is a view.
struct Message {
  enum class Body : std::uint8_t {
    whole,    // Perhaps empty.
    partial,  // Only its start, or nothing of it, is at hand.
    frame,    // One of a client's messages, on a WebSocket whose upgrade has been allowed.
    logged,   // Nothing is known of it, or of the headers, but `acts`.
  };

  Query query;
  std::string_view parameters;  // The URL's query, without the `?`.
  const http::Headers& headers;
  std::string_view body;  // As sent, with its coding.
  Body extent = Body::whole;
  std::span<const Act> acts;  // As the log has them.
};

}  // namespace egret::policy
