// Reads HTTP/1 from bytes, with Beast's parser for heads and stricter rules than its own: whatever
// two servers could frame differently is refused.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "http/head.h"

namespace egret::http {

// Finds where a head ends, in input that grows, without looking at a byte twice.
class HeadScanner {
 public:
  // The size of the head that starts `input`, with its blank line, or 0 if more is needed.
  Result<std::size_t, Malformed> scan(std::string_view input);

 private:
  std::size_t line_start_ = 0;
  std::size_t scanned_ = 0;
};

// What a message says about its own connection.
struct Hop {
  bool version_1_0 = false;
  bool keep_alive = false;
  bool chunked = false;
  std::string proxy_authorization;  // A request's.
};

// Each takes one whole head. After a failure, `head` holds as much as was understood.
Result<Hop, Malformed> parse_request(std::string_view text, RequestHead& head);
Result<Hop, Malformed> parse_response(std::string_view text, const RequestHead& request,
                                      ResponseHead& head);

// Takes the framing off a body.
class BodyDecoder {
 public:
  static constexpr std::size_t max_framing_size = std::size_t{32} * 1024;  // Trailers included.

  struct Step {
    std::size_t consumed = 0;
    std::string_view data;  // Lies within the input.
  };

  BodyDecoder();  // Of no body.
  BodyDecoder(Extent extent, bool chunked);
  BodyDecoder(BodyDecoder&&) noexcept;
  BodyDecoder& operator=(BodyDecoder&&) noexcept;
  ~BodyDecoder();

  // Decodes as much as it can, in place. Offer again what was not consumed, with more after it.
  Result<Step> decode(std::span<char> input);

  // The sender has closed its side. That is an error unless the body had no other way to end.
  Status end_of_input();

  bool done() const { return done_; }
  const Headers& trailers() const { return trailers_; }

 private:
  class Chunks;

  std::uint64_t remaining_ = 0;
  bool ends_with_connection_ = false;
  bool done_ = true;
  std::unique_ptr<Chunks> chunks_;
  Headers trailers_;
};

}  // namespace egret::http
