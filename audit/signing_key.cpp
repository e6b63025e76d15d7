#include "audit/signing_key.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <array>
#include <stdexcept>

#include "audit/format.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/handle.h"
#include "base/text.h"

namespace egret::audit {
namespace {

// The file is this line, a line with a hash, and the private key's 32 bytes.
constexpr std::string_view key_file_heading = "egret-audit-key 1\n";
constexpr std::size_t raw_key_size = 32;
constexpr std::size_t key_file_size = key_file_heading.size() + hash_size + 1 + raw_key_size;

using SigningContext = Handle<EVP_MD_CTX, EVP_MD_CTX_free>;

}  // namespace

Result<SigningKey> SigningKey::load(const Path& state_folder) {
  const Path path = state_folder / signing_key_name;
  EGRET_ASSIGN(const Secret file, read_secret_file(path, 4096));
  if (file.size() != key_file_size || !file.reveal().starts_with(key_file_heading)) {
    return error(
        "{} is damaged, or from a newer egret; restore it, or move it and {}/ aside to start a "
        "new log",
        printable(path.native()), log_folder_name);
  }
  const char* seed = file.reveal().data() + key_file_size - raw_key_size;
  SigningKey key;
  key.key_.reset(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, as_unsigned(seed), raw_key_size),
      EVP_PKEY_free);
  std::array<char, raw_key_size> raw{};
  std::size_t size = raw.size();
  if (!key.key_ ||
      EVP_PKEY_get_raw_public_key(key.key_.get(), as_unsigned(raw.data()), &size) != 1) {
    return openssl_error("cannot load the log's signing key");
  }
  key.public_key_ = to_hex({raw.data(), size});
  key.made_after_ = file.reveal().substr(key_file_heading.size(), hash_size);
  return key;
}

Result<SigningKey> SigningKey::load_or_make(const Path& state_folder,
                                            std::string_view ledger_hash) {
  auto key = load(state_folder);
  if (key || key.error().code != ENOENT) return key;
  Secret seed = Secret::zeroed(raw_key_size);
  fill_random(seed.writable());
  Secret file(fmt::format("{}{}\n", key_file_heading, ledger_hash));
  file.append(seed.reveal());
  EGRET_TRY(create_file_once(state_folder / signing_key_name, file.reveal()));
  return load(state_folder);
}

std::string SigningKey::sign(std::string_view message) const {
  const SigningContext context(EVP_MD_CTX_new());
  std::array<char, signature_size / 2> signature{};
  std::size_t size = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), as_unsigned(signature.data()), &size,
                     as_unsigned(message.data()), message.size()) != 1) {
    throw std::runtime_error(openssl_error("Ed25519 failed").message);
  }
  return to_hex({signature.data(), size});
}

bool is_public_key(std::string_view text) {
  return text.size() == public_key_size && is_lower_hex(text);
}

bool signature_holds(std::string_view public_key, std::string_view message,
                     std::string_view signature) {
  const std::string raw_key = from_hex(public_key).value_or("");
  const std::string raw = from_hex(signature).value_or("");
  const Handle<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_new_raw_public_key(
      EVP_PKEY_ED25519, nullptr, as_unsigned(raw_key.data()), raw_key.size()));
  const SigningContext context(EVP_MD_CTX_new());
  const bool holds =
      key && context &&
      EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
      EVP_DigestVerify(context.get(), as_unsigned(raw.data()), raw.size(),
                       as_unsigned(message.data()), message.size()) == 1;
  ERR_clear_error();
  return holds;
}

}  // namespace egret::audit
