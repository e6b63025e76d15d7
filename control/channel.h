// How a command speaks to a live run: over a Unix socket in the state folder, which only the
// operator can enter. A connection carries one JSON object on a line, and one in answer.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "audit/event.h"
#include "base/unix_socket.h"

namespace egret::control {

using Message = audit::Event;

inline Message::Json flag(bool value) { return {value ? "true" : "false"}; }
bool is_flagged(const Message& message, std::string_view name);

// A JSON list of values that are JSON already.
Message::Json json_list(std::span<const std::string> values);

inline std::vector<std::string> list_in(const Message& message, std::string_view name) {
  return {message.texts(name).begin(), message.texts(name).end()};
}

// Answers one caller, if one is waiting. A caller that says nothing is given up after a second.
void answer_caller(int listener, const std::function<Message(const Message&)>& answer);

Result<Message> call(const Path& socket, const Message& request, std::chrono::seconds patience);

}  // namespace egret::control
