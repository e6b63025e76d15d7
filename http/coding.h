// Content codings. The gateway decodes a body only to look at it, and never encodes one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "http/headers.h"

namespace egret::http {

enum class Coding { gzip, deflate, brotli, zstd };

// Nothing for `identity`, and for the words that servers put there by mistake and clients ignore.
std::optional<Coding> coding_named(std::string_view name);

// What Content-Encoding says. An error if there are several codings.
Result<std::optional<Coding>> coding_of(const Headers& headers);

// Takes out of Accept-Encoding whatever has no decoder here. It is left as it is if nothing has to
// go.
void accept_only_known_codings(Headers& request);

class Decoder {
 public:
  // A body may decode to this much, and this many times its own size besides.
  static constexpr std::uint64_t free_output = std::uint64_t{64} << 20;
  static constexpr std::uint64_t max_ratio = 200;
  static Status check_expansion(std::uint64_t read, std::uint64_t written);

  // Is given what is decoded, in pieces that are good for the call. An error stops the decoding.
  using Sink = std::function<Status(std::string_view)>;

  static std::unique_ptr<Decoder> of(Coding coding);
  virtual ~Decoder() = default;

  // `bytes` may be cut anywhere. After an error the decoder is of no more use.
  Status decode(std::string_view bytes, const Sink& sink);

  // How many bytes of the input hold nothing that the sink has not been given. zstd gives a block
  // only when it is whole, while its first bytes may spell out its text.
  std::uint64_t settled() const { return settled_; }

  // The memory that it has now, which is mostly the window that the input asked for.
  virtual std::size_t held() const = 0;

  // How much all decoders together have given on the calling thread: a measure of their work.
  static std::uint64_t output_on_this_thread() { return thread_output_; }

 protected:
  struct Step {
    std::size_t read = 0;
    std::size_t written = 0;
    bool settled = true;
  };

 private:
  virtual Result<Step> step(std::string_view input, std::span<char> output) = 0;

  static inline thread_local std::uint64_t thread_output_ = 0;
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t settled_ = 0;
};

}  // namespace egret::http
