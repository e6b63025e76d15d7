// A plain and strict reader of HTTP/1 (RFC 9112) that shares no code with the gateway's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace egret::fuzz {

using FieldList = std::vector<std::pair<std::string, std::string>>;

struct Message {
  std::string start;  // `METHOD TARGET`, or the status.
  FieldList fields;
  std::string body;
  FieldList trailers;

  // All but the fields that are about one connection or about framing.
  std::string meaning() const;
};

// Each takes one whole message off the front of `text`, or gives nothing.
std::optional<Message> take_request(std::string_view& text);
std::optional<Message> take_response(std::string_view& text, std::string_view method);

}  // namespace egret::fuzz
