// What a JSON message to or from a model's API says of its use. No I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "policy/limits.h"

namespace egret::proxy {

// A request, a reply, or one event of a streamed reply, in Anthropic's, OpenAI's or Gemini's form.
struct ModelMessage {
  std::string type;
  std::string model;
  std::size_t size = 0;       // In bytes.
  std::size_t text_size = 0;  // Of what a model may have written.
  bool is_broken = false;  // It is not JSON, or was cut short. The rest is what came before that.

  // A reply's counts, each for the whole reply so far.
  std::optional<std::uint64_t> input;
  std::optional<std::uint64_t> cached_of_input;  // Where `input` includes it,
  std::optional<std::uint64_t> cache_read;       // and where it does not.
  std::optional<std::uint64_t> cache_write;
  std::optional<std::uint64_t> output;
  bool counts_will_grow = false;
  bool ends_turn = false;  // Where it has no `type` to say so.

  // A request's wishes.
  bool streams = false;
  bool in_background = false;
  std::optional<std::uint64_t> most_output;

  bool has_counts() const { return input || output; }

  // Brings `tokens`, from the reply's earlier messages, up to date. No count falls.
  void update(policy::Tokens& tokens) const;
};

// Finds the messages in a text: one object, a list or a series of them, or server-sent events. Its
// memory does not grow with the text, which may be cut anywhere.
class ModelMessageReader {
 public:
  using Sink = std::function<void(const ModelMessage&)>;

  explicit ModelMessageReader(Sink sink);
  ModelMessageReader(const ModelMessageReader&) = delete;
  ModelMessageReader& operator=(const ModelMessageReader&) = delete;
  ~ModelMessageReader();

  void read(std::string_view bytes);

  // Gives up a message that is unfinished. Another text may follow.
  void end();

  // Whether the text is more than one message.
  bool is_stream() const { return is_stream_; }

 private:
  class Json;
  enum class Place { start, plain, field, data, other_line };

  std::string_view read_field_name(std::string_view bytes);

  std::unique_ptr<Json> json_;
  Place place_ = Place::start;
  std::string field_;
  bool after_return_ = false;
  bool is_stream_ = false;
};

}  // namespace egret::proxy
