// The requests that the gateway makes on its own behalf, to places that the operator named.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/destination.h"
#include "base/secret.h"

namespace egret::vault {

struct Url {
  Destination destination;
  std::string target;  // Starts with `/`.

  // `https://HOST[:PORT][/TARGET]`, or `http://` on loopback. An error never quotes the text.
  static Result<Url> parse(std::string_view text);

  // The same with `http://` anywhere, for a place that is sent no secret.
  static Result<Url> parse_any(std::string_view text);

  // With `more` after its path.
  Url operator/(std::string_view more) const;

  std::string text() const { return destination.url() + target; }
};

struct WebRequest {
  struct Header {
    std::string name;
    Secret value;
  };

  std::string method;
  Url url;
  std::vector<Header> headers;
  Secret body;
  std::chrono::seconds timeout{30};
  std::string roots;  // PEM. If not empty, they are trusted in place of `upstream.ca_file`.

  void add(std::string_view name, std::string_view value) {
    headers.push_back({std::string(name), Secret(value)});
  }
};

struct WebResponse {
  int status = 0;
  Secret body;
};

// Blocks, and may be called from any thread that has no loop. It follows no redirect.
using Web = std::function<Result<WebResponse>(const WebRequest&)>;

}  // namespace egret::vault
