#pragma once

#include <openssl/evp.h>

#include "base/crypto.h"
#include "base/handle.h"

namespace egret {

// The SHA-256 of bytes that come in pieces. It throws as sha256() does.
class RunningDigest {
 public:
  RunningDigest();

  void add(std::string_view bytes);
  Digest finish();  // Call it once, and last.

 private:
  Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_{EVP_MD_CTX_new()};
};

}  // namespace egret
