// A small HTTP/1.1 server for the dashboard. Its handlers wait for runs and for the log, so each
// connection has a thread, and carries one request.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"
#include "http/head.h"

namespace egret::control {

struct WebCall {
  http::RequestHead head;
  std::string body;
};

// The client of a response that goes on.
class WebStream {
 public:
  WebStream(const Fd& socket, const Fd& stop) : socket_(socket), stop_(stop) {}

  // Each is false once the client has gone or fallen behind, or the server is stopping.
  bool send(std::string_view bytes) const;
  bool pause(std::chrono::milliseconds length) const;

 private:
  const Fd& socket_;
  const Fd& stop_;
};

struct WebReply {
  int status = 200;
  std::string body;
  std::string_view type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  std::function<void(const WebStream&)> stream;  // In place of `body`.

  // `{"error": {"type": …, "message": …}}`
  static WebReply failure(int status, std::string_view message);
};

struct WebSite {
  std::function<std::optional<WebReply>(const http::RequestHead&)> refusal;  // Before any body.
  std::function<WebReply(const WebCall&)> answer;
};

// Serves until `stop` is readable, and returns when every connection has ended.
void serve_web(const Fd& listener, const Fd& stop, const WebSite& site);

}  // namespace egret::control
