#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/deep/message.h"
#include "policy/deep/strict_json.h"

namespace egret::policy {

inline constexpr std::size_t max_decoded_bytes = std::size_t{64} << 20;

// A message's body, decoded and parsed at most once, when a rule first needs that.
//
// An error is a clause that says why it cannot be read, and quotes none of it. Its code is ENODATA
// if the cause is only that the log does not keep what is needed.
class Contents {
 public:
  explicit Contents(const Message& message) : message_(message) {}

  const Message& message() const { return message_; }
  Result<const http::Headers*> headers() const;

  // Whether it is known to have no body.
  bool is_empty() const;

  // Content-Type without its parameters, in lower case. An error if there are several, or if it
  // names a character set other than UTF-8.
  Result<std::string> media_type() const;

  // The whole body, without its coding.
  Result<std::string_view> text();

  // The same as JSON, whatever its type says.
  Result<const Json*> json();

  // The same, unless its type might make a server read it as something else.
  Result<const Json*> declared_json();

 private:
  Result<std::string_view> decode();

  const Message& message_;
  std::string decoded_;
  std::optional<Result<std::string_view>> text_;
  std::optional<Result<Json>> json_;
};

}  // namespace egret::policy
