#include "control/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "base/text.h"

namespace egret::control {
namespace {

using Deadline = std::chrono::steady_clock::time_point;

constexpr std::size_t max_message_size = std::size_t{4} << 20;

Status wait_until_ready(const Fd& socket, short event, Deadline deadline) {
  using std::chrono::milliseconds;
  const auto left = std::chrono::ceil<milliseconds>(deadline - Deadline::clock::now()).count();
  pollfd wanted{socket.get(), event, 0};
  if (left <= 0 || ::poll(&wanted, 1, static_cast<int>(left)) == 0) {
    return Error{"it does not answer; is it suspended?", ETIMEDOUT};
  }
  return {};
}

Status send_message(const Fd& socket, const Message& message, Deadline deadline) {
  const std::string line = message.json() + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    EGRET_TRY(wait_until_ready(socket, POLLOUT, deadline));
    const ssize_t sent = ::send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return system_error("cannot write to it");
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return {};
}

Result<Message> receive_message(const Fd& socket, Deadline deadline) {
  std::string line;
  std::array<char, 4096> piece{};
  while (!line.ends_with('\n') && line.size() < max_message_size) {
    EGRET_TRY(wait_until_ready(socket, POLLIN, deadline));
    const ssize_t size = ::recv(socket.get(), piece.data(), piece.size(), 0);
    if (size == 0 || (size < 0 && errno != EAGAIN)) return error("it ended before it answered");
    if (size > 0) line.append(piece.data(), static_cast<std::size_t>(size));
  }
  auto message = Message::parse(line);
  if (!message) return error("its answer is not JSON");
  return std::move(*message);
}

}  // namespace

bool is_flagged(const Message& message, std::string_view name) {
  const auto* json = std::get_if<Message::Json>(message.find(name));
  return json != nullptr && json->text == "true";
}

Message::Json json_list(std::span<const std::string> values) {
  return {fmt::format("[{}]", fmt::join(values, ","))};
}

void answer_caller(int listener, const std::function<Message(const Message&)>& answer) {
  const auto soon = [] { return Deadline::clock::now() + std::chrono::seconds(1); };
  const Fd caller(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  // Out of descriptors, the listener stays readable, and its owner would spin.
  if (!caller && (errno == EMFILE || errno == ENFILE))
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (!caller) return;
  const auto request = receive_message(caller, soon());
  if (!request) return;
  const Message reply = answer(*request);
  static_cast<void>(send_message(caller, reply, soon()));  // The caller may have given up.
}

Result<Message> call(const Path& socket, const Message& request, std::chrono::seconds patience) {
  const Deadline deadline = Deadline::clock::now() + patience;
  EGRET_ASSIGN(const Fd connection, connect_to(socket));
  EGRET_TRY(send_message(connection, request, deadline));
  return receive_message(connection, deadline);
}

}  // namespace egret::control
