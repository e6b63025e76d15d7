#include "sandbox-launcher/docker/engine.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <array>
#include <vector>

#include "base/environment.h"
#include "base/text.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox::docker {
namespace {

constexpr int oldest_minor_version = 41;  // Docker 20.10.
constexpr std::size_t max_head_bytes = std::size_t{16} * 1024;
constexpr std::size_t max_answer_bytes = std::size_t{16} * 1024 * 1024;

Result<Fd> dial_engine(const Path& path, int patience_seconds) {
  const timeval engine_patience{.tv_sec = patience_seconds};
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof address.sun_path) {
    return error("the Docker engine's socket has too long a path: {}", shown(path));
  }
  path.native().copy(address.sun_path, sizeof address.sun_path);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket ||
      ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &engine_patience, sizeof(timeval)) != 0 ||
      ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    const Error failure = system_error("cannot reach a Docker engine at {}", shown(path));
    return error("{}\n{}", failure.message,
                 failure.code == EACCES
                     ? "Join the group that owns it (usually `docker`), and log in again."
                     : "Install Docker and start it, or set DOCKER_HOST to its socket.");
  }
  return socket;
}

Status send_whole(const Fd& connection, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return system_error("cannot talk to the Docker engine");
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

// Byte by byte, since what follows may be for another reader.
Result<std::string> read_head(const Fd& connection) {
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    char byte = 0;
    const ssize_t count = ::read(connection.get(), &byte, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_error("the Docker engine does not answer");
    if (count == 0 || head.size() == max_head_bytes) {
      return error("the Docker engine gave no proper answer");
    }
    head += byte;
  }
  return head;
}

std::string_view api_version_in(std::string_view head) {
  constexpr std::string_view field = "api-version:";
  for (const auto line : split(head, '\n')) {
    if (istarts_with(line, field)) return trim(line.substr(field.size()));
  }
  return {};
}

}  // namespace

const Json& json_at(const Json& value, std::string_view pointer) {
  static const Json null;
  boost::json::error_code absent;
  const Json* found = value.find_pointer({pointer.data(), pointer.size()}, absent);
  return found != nullptr ? *found : null;
}

std::string text_at(const Json& value, std::string_view pointer) {
  const auto* text = json_at(value, pointer).if_string();
  return text != nullptr ? std::string(text->data(), text->size()) : "";
}

Result<Path> Engine::find_socket() {
  constexpr std::string_view scheme = "unix://";
  const std::string host = variable("DOCKER_HOST").value_or("");
  if (host.empty()) return Path("/var/run/docker.sock");
  if (host.starts_with("unix:///")) return Path(host.substr(scheme.size()));
  return error(
      "DOCKER_HOST names no socket of this machine's, and the engine must share its files; unset "
      "it, or write it as unix:///PATH");
}

Result<Engine> Engine::connect(Path socket) {
  Engine engine;
  engine.socket_ = std::move(socket);
  EGRET_ASSIGN(const Answer pong, engine.send("GET", "/_ping", {}));
  const std::string_view version = api_version_in(pong.head);
  if (!version.starts_with("1.") ||
      parse_number<int>(version.substr(2)).value_or(0) < oldest_minor_version) {
    return error("{} is not the socket of Docker 20.10 or later; install that",
                 shown(engine.socket_));
  }
  engine.version_prefix_ = fmt::format("/v{}", version);
  return engine;
}

// With HTTP/1.0, a body has no framing and ends with the connection.
Result<Engine::Answer> Engine::send(std::string_view method, std::string_view path,
                                    const Json& body) const {
  EGRET_ASSIGN(Fd connection, dial_engine(socket_, patience_seconds_));
  const std::string text = body.is_null() ? "" : boost::json::serialize(body);
  EGRET_TRY(send_whole(connection, fmt::format("{} {}{} HTTP/1.0\r\nHost: docker\r\nContent-Type: "
                                               "application/json\r\nContent-Length: {}\r\n\r\n{}",
                                               method, version_prefix_, path, text.size(), text)));
  return receive(std::move(connection));
}

Status Engine::upload(std::string_view path, const Fd& file) const {
  EGRET_ASSIGN(Fd connection, dial_engine(socket_, patience_seconds_));
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  EGRET_TRY(
      send_whole(connection, fmt::format("POST {}{} HTTP/1.0\r\nHost: docker\r\nContent-Type: "
                                         "application/x-tar\r\nContent-Length: {}\r\n\r\n",
                                         version_prefix_, path, size)));
  std::vector<char> chunk(std::size_t{256} * 1024);
  for (off_t sent = 0; sent < size;) {
    const ssize_t count = ::pread(file.get(), chunk.data(), chunk.size(), sent);
    if (count <= 0) return system_error("cannot read what the Docker engine is to get");
    EGRET_TRY(send_whole(connection, {chunk.data(), static_cast<std::size_t>(count)}));
    sent += count;
  }
  EGRET_ASSIGN(const Answer answer, receive(std::move(connection)));
  // A failure that comes after the head is one of the lines of progress.
  EGRET_ASSIGN(const Secret lines, read_secret(answer.connection.get(),
                                               "the Docker engine's answer", max_answer_bytes));
  for (const auto line : split(lines.reveal(), '\n')) {
    boost::json::error_code ignored;
    const std::string said =
        text_at(boost::json::parse({line.data(), line.size()}, ignored), "/error");
    if (!said.empty()) return error("the Docker engine says: {}", printable(said));
  }
  return {};
}

Result<Engine::Answer> Engine::receive(Fd connection) {
  EGRET_ASSIGN(std::string head, read_head(connection));
  const auto words = split(head, ' ');
  const int status = words.size() > 1 ? parse_number<int>(words[1]).value_or(0) : 0;
  if (status / 100 == 2) return Answer{std::move(head), std::move(connection)};

  const auto refusal = read_body(connection);
  const std::string said = refusal ? text_at(*refusal, "/message") : "";
  return Error{said.empty() ? fmt::format("the Docker engine answers with status {}", status)
                            : "the Docker engine says: " + printable(trim(said)),
               status == 404 ? ENOENT : 0};
}

Result<Json> Engine::read_body(const Fd& connection) {
  EGRET_ASSIGN(const Secret bytes,
               read_secret(connection.get(), "the Docker engine's answer", max_answer_bytes));
  const std::string_view text = trim(bytes.reveal());
  if (text.empty()) return Json();
  boost::json::error_code failure;
  Json value = boost::json::parse({text.data(), text.size()}, failure);
  if (failure) return error("the Docker engine's answer is not JSON");
  return value;
}

Result<Json> Engine::ask(std::string_view method, std::string_view path, const Json& body) const {
  EGRET_ASSIGN(const Answer answer, send(method, path, body));
  return read_body(answer.connection);
}

Result<Fd> Engine::follow(std::string_view path, std::string_view method) const {
  EGRET_ASSIGN(Answer answer, send(method, path, {}));
  return std::move(answer.connection);
}

}  // namespace egret::sandbox::docker
