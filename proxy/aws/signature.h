// AWS Signature Version 4, with HMAC. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/secret.h"
#include "http/head.h"
#include "proxy/pipeline/injection.h"
#include "vault/role.h"

namespace egret::proxy::aws {

// What a request says of its signature.
struct Signature {
  std::string key_id;
  std::string region;
  std::string service;
  std::vector<std::string> headers;  // Those that are signed.
  std::string time;                  // 20260131T235959Z
  std::string hex;
  std::optional<std::int64_t> lifetime;  // In seconds. Only a presigned URL has one.

  bool is_for_s3() const { return service.starts_with("s3"); }
  std::string scope() const;
};

// Nothing unless it is a whole and unambiguous one. It has no time.
std::optional<Signature> parse_authorization(std::string_view value);

// From the headers or from the query. An error if there are both, or one that is incomplete.
Result<std::optional<Signature>> signature_in(const http::RequestHead& head);

// What stands for the body in the signature, unless that must be worked out from the body itself.
std::optional<std::string> declared_payload(const http::RequestHead& head,
                                            const Signature& signature);

// Signs for one scope and time.
class Signer {
 public:
  Signer(const Signature& signature, std::string_view secret_key);

  // `kind` follows the algorithm's name, and `lines` the scope.
  std::string sign(std::string_view kind, std::string_view lines) const;

 private:
  Secret key_;
  std::string time_and_scope_;
};

// A signature that is right, and how its request was read for it.
struct Checked {
  Signature signature;
  std::string path;
  std::string payload;
  std::string secret_key;  // The agent's, and so no secret.
};

Result<Checked> check(const http::RequestHead& head, Signature signature, std::string payload,
                      std::string_view secret_key, vault::Moment now);

struct Keys {
  std::string_view id;
  std::string_view secret;
  std::string_view session_token;  // May be empty.
};

// Signs the request as it will be sent, for the time `now`.
void sign_again(const Checked& checked, const Keys& keys, vault::Moment now, Injection& injection);

}  // namespace egret::proxy::aws
