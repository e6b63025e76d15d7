#pragma once

#include <string>
#include <string_view>

#include "http/headers.h"
#include "net/wait.h"
#include "proxy/codec/failure.h"

namespace egret::proxy {

struct Chunk {
  std::string_view bytes;  // Good until the next take().
  bool last = false;

  bool is_pause() const { return bytes.empty() && !last; }
};

// A message's body, pulled by whoever writes it on. Nothing is read until it is asked for, so a
// slow reader slows the sender, and memory stays bounded.
class Body {
 public:
  virtual ~Body() = default;

  // Whatever has arrived; never waits. A body that breaks off gives a failure, never a last chunk.
  virtual Result<Chunk, Failure> take() = 0;

  // Await this after a pause. It is over at once if something has come since.
  virtual net::Wait more() = 0;

  // Complete once the last chunk has been taken.
  virtual const http::Headers& trailers() const = 0;

  // The memory that it keeps beyond its latest chunk, if it has no claim for that itself.
  virtual std::size_t held() const { return 0; }
};

// A body that the gateway itself wrote.
class TextBody final : public Body {
 public:
  explicit TextBody(std::string_view text = {}) : text_(text) {}

  Result<Chunk, Failure> take() override { return Chunk{std::exchange(text_, {}), true}; }
  net::Wait more() override { return {}; }
  const http::Headers& trailers() const override { return no_trailers_; }

 private:
  std::string_view text_;
  http::Headers no_trailers_;
};

}  // namespace egret::proxy
