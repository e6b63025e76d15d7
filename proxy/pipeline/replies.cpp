#include "proxy/pipeline/replies.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "http/grpc.h"
#include "proxy/pipeline/stage.h"

namespace egret::proxy {
namespace {

// npm asks for JSON, but garbles an error that is an object.
bool wants_json(const http::Headers& headers) {
  return contains(to_lower(headers.find("accept").value_or("")), "json") &&
         !headers.find("user-agent").value_or("").starts_with("npm/");
}

std::string_view phrase_for(int status) {
  switch (status) {
    case 400: return "Bad Request";
    case 403: return "Forbidden";
    case 407: return "Proxy Authentication Required";
    case 413: return "Content Too Large";
    case 426: return "Upgrade Required";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 502: return "Bad Gateway";
    case 504: return "Gateway Timeout";
    default: return "Service Unavailable";
  }
}

// Short, and in ASCII, which is all that every client takes in a head.
std::string for_head(std::string_view text) {
  constexpr std::size_t max_size = 900;
  std::string line(text.substr(0, max_size));
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return line;
}

// A response with no message, whose head holds the trailers.
Reply grpc_reply(int status, std::string_view message) {
  constexpr std::string_view permission_denied = "7";
  constexpr std::string_view resource_exhausted = "8";
  constexpr std::string_view internal = "13";
  constexpr std::string_view unavailable = "14";
  Reply reply{{.status = 200, .reason = "OK", .body = http::Extent::of(0)}};
  reply.head.headers.add("Content-Type", "application/grpc");
  reply.head.headers.add("Grpc-Status", status == 403   ? permission_denied
                                        : status == 429 ? resource_exhausted
                                        : status < 500  ? internal
                                                        : unavailable);
  reply.head.headers.add("Grpc-Message", percent_encode(message));
  return reply;
}

Reply make_reply(const Request& request, int status, std::string_view headline,
                 std::string_view type, const std::string& message) {
  if (http::is_grpc(request.head.headers)) return grpc_reply(status, message);
  // Codex falls back from a WebSocket to POST at once only on this status.
  if (status == 403 && request.head.is_websocket()) status = 426;

  Reply reply{{.status = status}};
  reply.head.reason = for_head(fmt::format("{} ({})", phrase_for(status), headline));
  if (wants_json(request.head.headers)) {
    reply.body = fmt::format(R"({{"error":{{"type":"{}","message":)", type);
    append_json_string(reply.body, message);
    reply.body += "}}\n";
    reply.head.headers.add("Content-Type", "application/json");
  } else {
    reply.body = message + "\n";
    reply.head.headers.add("Content-Type", "text/plain; charset=utf-8");
  }
  reply.head.headers.add("Content-Length", std::to_string(reply.body.size()));
  reply.head.headers.add("X-Content-Type-Options", "nosniff");
  reply.head.headers.add("Cache-Control", "no-store");
  reply.head.headers.add("npm-notice", for_head(message));
  if (request.head.method == "HEAD") {
    reply.body.clear();
  } else {
    reply.head.body = http::Extent::of(reply.body.size());
  }
  return reply;
}

std::optional<Reply> reply_in_dialect(const Request& request, const Denial& denial,
                                      std::string_view message) {
  if (request.dialect == nullptr || denial.status != 403) return std::nullopt;
  auto reply = request.dialect->refusal(request, denial, message);
  if (!reply) return reply;
  reply->head.headers.add("Content-Length", std::to_string(reply->body.size()));
  reply->head.headers.add("Cache-Control", "no-store");
  reply->head.body = http::Extent::of(reply->body.size());
  return reply;
}

}  // namespace

std::string denial_message(std::string_view what, const Denial& denial) {
  std::string message =
      fmt::format("egret denied {} ({}): {}.", what, denial.reason, printable(denial.detail));
  if (denial.is_lasting()) message += " Retrying will not help.";
  if (denial.retry_after) message += fmt::format(" Try again in {}s.", denial.retry_after->count());
  if (!denial.suggested_rule.empty()) {
    message += " The operator can allow it with: egret allow " + shell_quote(denial.suggested_rule);
  }
  return message;
}

Reply denial_reply(const Request& request, const Denial& denial) {
  const std::string message = denial_message(request.summary(), denial);
  auto in_dialect = reply_in_dialect(request, denial, message);
  Reply reply =
      in_dialect ? std::move(*in_dialect)
                 : make_reply(request, denial.status,
                              fmt::format("egret denied {}: {}", request.summary(), denial.reason),
                              "egret_denied", message);
  reply.head.headers.add("Egret-Denied", denial.reason);
  if (denial.retry_after)
    reply.head.headers.add("Retry-After", std::to_string(denial.retry_after->count()));
  if (denial.is_lasting()) reply.head.headers.add("X-Should-Retry", "false");
  return reply;
}

Reply login_reply(const http::RequestHead& head, const Denial& denial) {
  Request request;
  request.head.method = head.method;
  const std::string headline = "egret: " + denial.detail;
  Reply reply = make_reply(request, denial.status, headline, "egret_denied", headline + ".");
  if (denial.status == 407)
    reply.head.headers.add("Proxy-Authenticate", R"(Basic realm="egret", charset="UTF-8")");
  reply.head.headers.add("Egret-Denied", denial.reason);
  return reply;
}

Reply failure_reply(const Request& request, const Failure& failure) {
  if (failure.is_refusal()) return denial_reply(request, refusal_of(failure));
  if (failure.is_over_share()) return denial_reply(request, over_share(failure));
  if (failure.side == Side::client) return denial_reply(request, bad_request(failure.message));
  const std::string cause = printable(failure.message);
  return make_reply(
      request, failure.kind == Failure::Kind::timed_out ? 504 : 502, "egret: " + cause,
      "egret_origin_failed",
      fmt::format("egret allowed {}, but the origin failed: {}.", request.summary(), cause));
}

net::Task<> send_reply(ClientExchange& client, Reply reply) {
  TextBody body(reply.body);
  // If the client cannot be told, there is nobody else to tell.
  static_cast<void>(co_await client.respond(reply.head, body));
}

}  // namespace egret::proxy
