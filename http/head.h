// The heads of requests and responses, in a form that belongs to no HTTP version.
//
// A head holds only the headers that travel end to end. What concerned one connection alone has
// been taken out by the codec that read it, and is added afresh by the codec that writes it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"
#include "http/headers.h"

namespace egret::http {

inline constexpr std::size_t max_head_size = std::size_t{128} * 1024;
inline constexpr std::size_t max_field_count = 1000;

// How long a body is.
struct Extent {
  enum class Kind {
    none,    // There is no body. A response's Content-Length is then only information.
    sized,   // `size` bytes.
    open,    // It ends when its sender says so, and trailers may follow.
    tunnel,  // Whatever the connection carries once the origin has accepted it.
  };
  Kind kind = Kind::none;
  std::uint64_t size = 0;

  static Extent of(std::uint64_t size) { return {Kind::sized, size}; }
  bool is_tunnel() const { return kind == Kind::tunnel; }
  bool is_empty() const { return kind == Kind::none || (kind == Kind::sized && size == 0); }
};

struct RequestHead {
  std::string method;
  std::string target;  // As sent.
  Headers headers;
  Extent body;  // A tunnel for a WebSocket, and for the CONNECT that stands for a raw connection.
  bool expects_continue = false;
  bool accepts_trailers = false;

  bool is_websocket() const { return body.is_tunnel() && method == "GET"; }

  // Moves what Expect and TE ask for into the two flags above.
  void read_wishes();

  // For a target in origin form.
  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  std::string_view query() const {
    return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
  }
};

struct ResponseHead {
  int status = 0;
  std::string reason;
  Headers headers;
  Extent body;

  bool is_interim() const { return status < 200 && status != 101; }
};

// Why a client's bytes are not a request.
struct Malformed {
  std::string message;
  bool too_large = false;
};

// A header's value with real credentials in it. It is kept apart from the head, which stages read
// and logs quote, and takes the place of `headers[index]` only as the bytes are written.
struct SecretField {
  static constexpr std::size_t target =
      SIZE_MAX;  // The index that stands for the request's target.

  std::size_t index = 0;
  Secret value;
};
using SecretFields = std::vector<SecretField>;

// The secret that stands in for `headers[index]`, or null.
const Secret* secret_at(const SecretFields& secrets, std::size_t index);

// Whether sending the request twice does no more than sending it once (RFC 9110, 9.2.2).
bool is_idempotent(std::string_view method);

// Whether a response of this status to this method has no body, whatever its headers say.
bool is_bodiless(std::string_view method, int status);

// Whether a header of this name is always about one connection alone.
bool is_hop_by_hop(std::string_view name);

// Takes out the fields that may not be trailers, because a receiver that merged them into the
// head would route, frame or authorise the message otherwise than the gateway did.
void remove_forbidden_trailers(Headers& trailers);

}  // namespace egret::http
