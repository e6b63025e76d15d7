#include "vault/mint/jwt.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/handle.h"
#include "base/text.h"

namespace egret::vault {
namespace {

using RsaKey = Handle<EVP_PKEY, EVP_PKEY_free>;

Result<RsaKey> read_rsa_key(std::string_view written) {
  Secret pem;
  for (std::size_t at = 0; (at = written.find("\\n")) != std::string_view::npos;) {
    pem.append(written.substr(0, at));
    pem.append("\n");
    written.remove_prefix(at + 2);
  }
  pem.append(written);
  pem.append("\n");
  const Handle<BIO, BIO_free> input(
      BIO_new_mem_buf(pem.reveal().data(), static_cast<int>(pem.size())));
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  RsaKey key(input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr)
                   : nullptr);
  ERR_clear_error();
  if (!key || EVP_PKEY_is_a(key.get(), "RSA") != 1) {
    return error("its key is not an RSA private key in PEM, without a passphrase");
  }
  return key;
}

}  // namespace

Status check_rsa_key(std::string_view pem) {
  EGRET_TRY(read_rsa_key(pem));
  return {};
}

Result<Secret> sign_jwt(const config::JsonObject& claims, std::string_view pem,
                        std::string_view key_id) {
  EGRET_ASSIGN(const RsaKey key, read_rsa_key(pem));
  config::JsonObject header{{"alg", "RS256"}, {"typ", "JWT"}};
  if (!key_id.empty()) header["kid"] = key_id;
  Secret token(fmt::format("{}.{}", to_base64url(config::serialise_secret(header).reveal()),
                           to_base64url(config::serialise_secret(claims).reveal())));

  auto signature = Secret::zeroed(static_cast<std::size_t>(EVP_PKEY_get_size(key.get())));
  std::size_t size = signature.size();
  const Handle<EVP_MD_CTX, EVP_MD_CTX_free> signer(EVP_MD_CTX_new());
  if (!signer || EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(signer.get(), as_unsigned(signature.writable().data()), &size,
                     as_unsigned(token.reveal().data()), token.size()) != 1) {
    return openssl_error("its key cannot sign");
  }
  std::string encoded = to_base64url(signature.reveal().substr(0, size));
  token.append(".");
  token.append(encoded);
  wipe(encoded);
  return token;
}

std::optional<config::JsonObject> claims_of_jwt(std::string_view token) {
  const auto parts = split(token, '.');
  if (parts.size() != 3 || !token.starts_with("ey")) return std::nullopt;
  const auto claims = from_base64url(parts[1].substr(0, parts[1].find('=')));
  return claims ? config::parse_secret_object(*claims) : std::nullopt;
}

}  // namespace egret::vault
