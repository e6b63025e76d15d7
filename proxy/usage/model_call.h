// What can be told of a call to a model before it is answered. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/usage/model_message.h"

namespace egret::proxy {

struct ModelCall {
  std::string model;
  std::size_t size = 0;  // Of its JSON.
  bool streams = false;
  bool in_background = false;  // It then runs on without its client.
  std::optional<std::uint64_t> most_output;
  bool is_certain = false;  // Other APIs have such paths too, but name no model.

  // Nothing, unless some reading of the path is one at which a model answers.
  static std::optional<ModelCall> at(std::string_view path);

  void learn_from(const ModelMessage& request);

  // What to charge where the reply does not say.
  std::uint64_t likely_input() const;
  std::uint64_t likely_unseen_output() const;
};

// On the high side: English has about four bytes to a token, and code about three.
constexpr std::uint64_t likely_tokens_in(std::size_t bytes) { return (bytes + 2) / 3; }

}  // namespace egret::proxy
