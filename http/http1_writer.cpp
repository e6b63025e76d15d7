#include "http/http1_writer.h"

#include <utility>

#include "base/text.h"

namespace egret::http {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::string_view websocket_lines = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
constexpr std::string_view chunked_line = "Transfer-Encoding: chunked\r\n";

// Enough for most heads, so that the output is allocated once.
std::size_t likely_size(const Headers& headers) {
  return headers.bytes() + headers.size() * 4 + 256;
}

template <typename Out, typename... Pieces>
void put(Out& out, const Pieces&... pieces) {
  (out.append(std::string_view(pieces)), ...);
}

// Content-Length keeps its place and its letter case, and is written once.
template <typename Out>
void put_fields(Out& out, const Headers& headers, Extent body, const SecretFields& secrets) {
  const fmt::format_int size(body.size);
  const bool sized = body.kind == Extent::Kind::sized;
  bool length_wanted = sized || body.kind == Extent::Kind::none;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    Field field = headers[i];
    if (iequals(field.name, "content-length")) {
      if (!std::exchange(length_wanted, false)) continue;
      if (sized) field.value = {size.data(), size.size()};
    } else if (const Secret* secret = secret_at(secrets, i)) {
      field.value = secret->reveal();
    }
    put(out, field.name, ": ", field.value, line_end);
  }
  if (sized && length_wanted) put(out, "Content-Length: ", size.c_str(), line_end);
  if (body.is_tunnel()) put(out, websocket_lines);
}

}  // namespace

Secret write_request(const RequestHead& head, const SecretFields& secrets, RequestHop hop) {
  Secret out;
  out.reserve(head.target.size() + likely_size(head.headers));
  const Secret* target = secret_at(secrets, SecretField::target);
  put(out, head.method, " ", hop.url_prefix, target != nullptr ? target->reveal() : head.target,
      " HTTP/1.1\r\n");
  put_fields(out, head.headers, head.body, secrets);
  if (head.body.kind == Extent::Kind::open) put(out, chunked_line);
  if (!hop.keep_alive) put(out, "Connection: close\r\n");
  if (hop.proxy_authorization != nullptr && !hop.proxy_authorization->empty()) {
    put(out, "Proxy-Authorization: ", hop.proxy_authorization->reveal(), line_end);
  }
  if (head.accepts_trailers) put(out, "Connection: TE\r\nTE: trailers\r\n");
  put(out, line_end);
  return out;
}

std::string write_response(const ResponseHead& head, ResponseHop hop) {
  std::string out;
  out.reserve(likely_size(head.headers));
  put(out, "HTTP/1.1 ", fmt::format_int(head.status).c_str(), " ", head.reason, line_end);
  put_fields(out, head.headers, head.body, {});
  if (head.body.kind == Extent::Kind::open && !hop.version_1_0) put(out, chunked_line);
  if (head.status >= 200 && !hop.keep_alive) put(out, "Connection: close\r\n");
  if (hop.version_1_0 && hop.keep_alive) put(out, "Connection: keep-alive\r\n");
  put(out, line_end);
  return out;
}

void write_chunk(std::string_view data, std::string& out) {
  if (data.empty()) return;
  constexpr std::size_t framing = 32;
  out.reserve(out.size() + data.size() + framing);
  fmt::format_to(std::back_inserter(out), "{:x}\r\n", data.size());
  put(out, data, line_end);
}

void write_last_chunk(const Headers& trailers, std::string& out) {
  put(out, "0\r\n");
  for (const Field field : trailers) put(out, field.name, ": ", field.value, line_end);
  put(out, line_end);
}

}  // namespace egret::http
