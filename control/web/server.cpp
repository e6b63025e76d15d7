#include "control/web/server.h"

#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/http/status.hpp>

#include <array>
#include <atomic>
#include <list>

#include "base/json_writer.h"
#include "base/text.h"
#include "base/thread.h"
#include "http/http1_parser.h"
#include "http/http1_writer.h"

namespace egret::control {
namespace {

using std::chrono::milliseconds;
using WebClock = std::chrono::steady_clock;

constexpr std::size_t max_web_connections = 128;
constexpr std::size_t max_web_body = std::size_t{64} * 1024;
constexpr milliseconds request_time{5000};
constexpr milliseconds reading_time{10'000};
constexpr milliseconds linger_time{500};

constexpr auto safety_headers = std::to_array<http::Field>({
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
     "'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
});

std::string reason_phrase(int status) {
  namespace beast = boost::beast::http;
  return std::string(beast::obsolete_reason(beast::int_to_status(static_cast<unsigned>(status))));
}

enum class Woken { by_socket, by_time, by_stop };

Woken wait_on(const Fd& socket, short event, const Fd& stop, WebClock::time_point deadline) {
  std::array<pollfd, 2> waits{{{socket.get(), event, 0}, {stop.get(), POLLIN, 0}}};
  const auto left = std::chrono::ceil<milliseconds>(deadline - WebClock::now()).count();
  if (left > 0) ::poll(waits.data(), waits.size(), static_cast<int>(left));
  return waits[1].revents != 0   ? Woken::by_stop
         : waits[0].revents != 0 ? Woken::by_socket
                                 : Woken::by_time;
}

class WebConnection {
 public:
  WebConnection(const Fd& socket, const Fd& stop) : socket_(socket), stop_(stop) {}

  void serve(const WebSite& site) {
    const auto call = read_call(site);
    send_reply(call ? site.answer(*call) : call.error());
    // Closing with input unread would reset the connection, and could lose the reply.
    ::shutdown(socket_.get(), SHUT_WR);
    deadline_ = WebClock::now() + linger_time;
    while (read_more()) input_.clear();
  }

 private:
  Result<WebCall, WebReply> read_call(const WebSite& site) {
    WebCall call;
    EGRET_ASSIGN(const http::Hop hop, read_head(call.head));
    is_head_ = call.head.method == "HEAD";
    if (auto refusal = site.refusal(call.head)) return std::move(*refusal);
    if (call.head.body.is_tunnel())
      return WebReply::failure(400, "there is no other protocol here");
    if (call.head.expects_continue) WebStream(socket_, stop_).send("HTTP/1.1 100 Continue\r\n\r\n");

    for (http::BodyDecoder decoder(call.head.body, hop.chunked); !decoder.done();) {
      const auto step = decoder.decode(input_);
      if (!step) return WebReply::failure(400, step.error().message);
      call.body += step->data;
      input_.erase(0, step->consumed);
      if (call.body.size() > max_web_body)
        return WebReply::failure(413, "a body can have 64 KiB at most");
      if (!decoder.done() && !read_more())
        return WebReply::failure(408, "the body did not come in time");
    }
    return call;
  }

  Result<http::Hop, WebReply> read_head(http::RequestHead& head) {
    for (http::HeadScanner scanner; read_more();) {
      const auto size = scanner.scan(input_);
      if (size && *size == 0) continue;
      auto hop = size ? http::parse_request(std::string_view(input_).substr(0, *size), head)
                      : size.error();
      if (!hop) return WebReply::failure(400, hop.error().message);
      input_.erase(0, *size);
      return std::move(*hop);
    }
    return WebReply::failure(408, "no request came in time");
  }

  bool read_more() {
    std::array<char, 16384> piece;
    if (wait_on(socket_, POLLIN, stop_, deadline_) != Woken::by_socket) return false;
    const ssize_t size = ::recv(socket_.get(), piece.data(), piece.size(), 0);
    if (size > 0) input_.append(piece.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  void send_reply(const WebReply& reply) const {
    http::ResponseHead head{reply.status,
                            reason_phrase(reply.status),
                            {},
                            reply.stream ? http::Extent{http::Extent::Kind::open}
                                         : http::Extent::of(reply.body.size())};
    head.headers.add("Content-Type", reply.type);
    for (const http::Field& field : safety_headers) head.headers.add(field.name, field.value);
    for (const auto& [name, value] : reply.headers) head.headers.add(name, value);
    // As to a client that cannot take chunks: a stream ends with its connection.
    const std::string text = http::write_response(head, {.version_1_0 = true, .keep_alive = false});
    const WebStream client(socket_, stop_);
    if (client.send(is_head_ ? text : text + reply.body) && reply.stream && !is_head_)
      reply.stream(client);
  }

  const Fd& socket_;
  const Fd& stop_;
  WebClock::time_point deadline_ = WebClock::now() + request_time;
  std::string input_;
  bool is_head_ = false;
};

struct WebClient {
  Fd socket;
  std::atomic<bool> is_done = false;
  std::thread thread;

  void serve(const Fd& stop, const WebSite& site) {
    try {
      WebConnection(socket, stop).serve(site);
    } catch (const std::exception& failure) {
      fmt::print(stderr, "egret: internal error: {}\n", failure.what());
    }
    socket.reset();
    is_done = true;
  }
};

}  // namespace

bool WebStream::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN || wait_on(socket_, POLLOUT, stop_,
                                          WebClock::now() + reading_time) != Woken::by_socket) {
      return false;
    }
  }
  return true;
}

bool WebStream::pause(milliseconds length) const {
  return wait_on(socket_, POLLRDHUP, stop_, WebClock::now() + length) == Woken::by_time;
}

WebReply WebReply::failure(int status, std::string_view message) {
  std::string type = to_lower(reason_phrase(status));
  std::ranges::replace(type, ' ', '_');
  WebReply reply{status};
  JsonWriter(reply.body).open("error").text("type", type).text("message", message).close().close();
  return reply;
}

void serve_web(const Fd& listener, const Fd& stop, const WebSite& site) {
  std::list<WebClient> clients;
  const auto reap = [&clients](bool all) {
    clients.remove_if([all](WebClient& client) {
      const bool goes = all || client.is_done;
      if (goes) client.thread.join();
      return goes;
    });
  };
  const Fd nobody;
  for (bool rests = false;;) {
    const auto woken = wait_on(rests ? nobody : listener, POLLIN, stop,
                               WebClock::now() + milliseconds(rests ? 20 : 1000));
    if (woken == Woken::by_stop) break;
    reap(false);
    rests = clients.size() == max_web_connections;
    if (woken != Woken::by_socket || rests) continue;
    Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    rests = !socket;  // Perhaps for want of descriptors.
    if (rests) continue;
    WebClient& client = clients.emplace_back();
    client.socket = std::move(socket);
    client.thread = thread_without_signals([&client, &stop, &site] { client.serve(stop, site); });
  }
  reap(true);
}

}  // namespace egret::control
