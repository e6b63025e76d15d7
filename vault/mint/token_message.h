// What is said to and by an OAuth token endpoint: named fields, as a form or as JSON.
#pragma once

#include <optional>

#include "config/json.h"
#include "vault/credential.h"

namespace egret::vault {

struct TokenMessage {
  config::JsonObject fields = config::empty_secret_object();
  bool is_json = false;

  // Nothing if it is neither, or a form names a field twice.
  static std::optional<TokenMessage> parse(std::string_view body);

  std::string_view operator[](std::string_view name) const { return config::text_in(fields, name); }
  void set(std::string_view name, std::string_view value);  // Unless the value is empty.

  std::string_view content_type() const;
  Secret body() const;

  // A POST of this message.
  WebRequest sent_to(const Url& url) const;
};

// The tokens in an endpoint's answer. The error has its status and its code, and no more of it.
Result<Grant> grant_in(const WebResponse& response, const Url& endpoint);

// `answer` for the agent to read. Each of the credential's tokens is a phantom, JWT-shaped where
// the real one is a JWT, and any other field that may be a secret is a meaningless word.
void put_phantoms_in(TokenMessage& answer, const Credential& credential);

}  // namespace egret::vault
