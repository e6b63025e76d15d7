#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "http/head.h"
#include "proxy/codec/body.h"
#include "proxy/pipeline/body_filter.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

// A request's body on its way out. While little of it has been taken it can be taken again, for a
// second try.
class Upload final : public Body {
 public:
  using Filters = std::span<const std::unique_ptr<BodyFilter>>;

  // A tunnel gives nothing until open_tunnel(). Bytes sent after an upgrade that the origin did not
  // accept would be read as another request.
  Upload(Body& source, http::Extent extent) : source_(source), held_(extent.is_tunnel()) {}

  Result<Chunk, Failure> take() override;
  net::Wait more() override { return held_ ? opened_.wait() : source_.more(); }
  const http::Headers& trailers() const override { return source_.trailers(); }

  std::size_t held() const override;

  void open_tunnel();

  // For the next try: a text to give in the body's place, once all of that has been taken, and
  // filters. Each must outlive the try.
  void substitute(std::optional<std::string_view> text, Filters filters);

  // Goes back to the start, if it can.
  [[nodiscard]] bool rewind();

  // Goes back to the start in any case. `start` is all that has been taken, and not the whole body.
  void put_back(std::string_view start);

  // It then keeps no copy while `budget` is tight.
  void spare(const Budget& budget) { budget_ = &budget; }

  // There will be no second try: stop keeping a copy.
  void commit();

  std::uint64_t size() const { return size_; }  // Taken so far.

 private:
  Result<Chunk, Failure> take_unfiltered();
  Result<std::string_view> filtered(Chunk chunk);
  void keep_latest();

  Body& source_;
  const Budget* budget_ = nullptr;
  bool held_;
  net::Signal opened_;

  std::optional<std::string_view> text_;
  Filters filters_;

  std::string kept_;  // What came before latest_. A body of one chunk is never copied.
  Chunk latest_;
  bool replayable_ = true;
  bool replayed_ = false;
  bool replay_kept_ = false;
  bool replay_latest_ = false;
  std::uint64_t size_ = 0;
};

}  // namespace egret::proxy
