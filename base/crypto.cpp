#include "base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <stdexcept>

#include "base/encoding.h"
#include "base/handle.h"
#include "base/running_digest.h"

namespace egret {
namespace {

void require_openssl(bool succeeded, std::string_view what) {
  if (!succeeded) throw std::runtime_error(openssl_error(what).message);
}

}  // namespace

std::string Digest::hex() const { return to_hex(view()); }

Digest sha256(std::string_view bytes) {
  // Looking the algorithm up and making a context cost more than hashing a log record does.
  static const Handle<EVP_MD, EVP_MD_free> algorithm(EVP_MD_fetch(nullptr, "SHA256", nullptr));
  thread_local const Handle<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());

  Digest digest;
  require_openssl(
      algorithm && context && EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) == 1 &&
          EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1 &&
          EVP_DigestFinal_ex(context.get(), as_unsigned(digest.bytes.data()), nullptr) == 1,
      "SHA-256 failed");
  return digest;
}

RunningDigest::RunningDigest() {
  require_openssl(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1,
                  "SHA-256 failed");
}

void RunningDigest::add(std::string_view bytes) {
  require_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1,
                  "SHA-256 failed");
}

Digest RunningDigest::finish() {
  Digest digest;
  require_openssl(
      EVP_DigestFinal_ex(context_.get(), as_unsigned(digest.bytes.data()), nullptr) == 1,
      "SHA-256 failed");
  return digest;
}

Digest hmac_sha256(const Secret& key, std::string_view message) {
  // To OpenSSL, a null key means "the one from before".
  const char* key_bytes = key.empty() ? "" : key.reveal().data();
  Digest digest;
  require_openssl(
      HMAC(EVP_sha256(), key_bytes, static_cast<int>(key.size()), as_unsigned(message.data()),
           message.size(), as_unsigned(digest.bytes.data()), nullptr) != nullptr,
      "HMAC-SHA-256 failed");
  return digest;
}

bool equal_in_constant_time(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

void fill_random(std::span<char> bytes) {
  require_openssl(RAND_bytes(as_unsigned(bytes.data()), static_cast<int>(bytes.size())) == 1,
                  "the random number generator failed");
}

std::string random_hex(std::size_t digits) {
  std::string bytes((digits + 1) / 2, '\0');
  fill_random(bytes);
  return to_hex(bytes).substr(0, digits);
}

Error openssl_error(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? error("{}: {}", what, reason) : Error{std::string(what)};
}

}  // namespace egret
