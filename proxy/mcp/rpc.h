// JSON-RPC errors in the place of messages that are not passed on. Those may be malformed. No I/O.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace egret::proxy::mcp {

inline constexpr std::size_t max_message_size = std::size_t{64} << 20;

// Outside the range that JSON-RPC and MCP keep for themselves.
inline constexpr int denied_code = -31403;

// Who waits for an answer to a message or a batch.
struct Callers {
  static constexpr std::size_t max_ids = 1000;
  static constexpr std::size_t max_id_size = 1024;

  std::vector<std::string> ids;  // As they were written.
  bool is_batch = false;
  bool is_rpc = false;   // Something in it says `jsonrpc`.
  bool is_whole = true;  // Otherwise somebody may wait who is not among them.

  static Callers of_requests(std::string_view text);
  static Callers of_responses(std::string_view text);

  // An error for each of them or, if there is none, one whose id is null. It is one line, and only
  // the first error has `message`.
  std::string error(std::string_view reason, std::string_view message) const;
};

// The id of the request that a `notifications/cancelled` withdraws. Empty for any other message.
std::string_view cancelled_id(std::string_view text);

}  // namespace egret::proxy::mcp
