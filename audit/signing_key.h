// Ed25519 keys, as RFC 8032 defines them. A public key and a signature are lower-case hex.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/result.h"

struct evp_pkey_st;

namespace egret::audit {

// In the state folder: beside the log, so that a copy of the log does not carry it.
inline constexpr std::string_view signing_key_name = "audit.key";

inline constexpr std::size_t public_key_size = 64;
inline constexpr std::size_t signature_size = 128;

// Cheap to copy, and safe to use from any thread.
class SigningKey {
 public:
  // The error's code is ENOENT if the state folder has none.
  static Result<SigningKey> load(const Path& state_folder);

  // Makes one if there is none. `ledger_hash` is the last hash of the ledger as it stands.
  static Result<SigningKey> load_or_make(const Path& state_folder, std::string_view ledger_hash);

  // A new key that is not the log's, as unencrypted PKCS #8 in PEM, and the reading of one.
  static Result<Secret> make_pem();
  static Result<SigningKey> from_pem(const Secret& pem);

  std::string sign(std::string_view message) const;
  const std::string& public_key() const { return public_key_; }

  // The ledger's last hash when this key was made: the only unsigned history that it vouches for.
  const std::string& made_after() const { return made_after_; }

 private:
  SigningKey() = default;
  static Result<SigningKey> owning(evp_pkey_st* key);

  std::shared_ptr<evp_pkey_st> key_;
  std::string public_key_;
  std::string made_after_;
};

bool is_public_key(std::string_view text);

// False too if the key or the signature is malformed.
bool signature_holds(std::string_view public_key, std::string_view message,
                     std::string_view signature);

}  // namespace egret::audit
