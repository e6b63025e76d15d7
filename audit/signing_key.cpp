#include "audit/signing_key.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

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

Result<SigningKey> SigningKey::owning(evp_pkey_st* key) {
  SigningKey owner;
  owner.key_.reset(key, EVP_PKEY_free);
  std::array<char, raw_key_size> raw{};
  std::size_t size = raw.size();
  if (key == nullptr || EVP_PKEY_get_raw_public_key(key, as_unsigned(raw.data()), &size) != 1)
    return openssl_error("cannot load a signing key");
  owner.public_key_ = to_hex({raw.data(), size});
  return owner;
}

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
  EGRET_ASSIGN(SigningKey key, owning(EVP_PKEY_new_raw_private_key(
                                   EVP_PKEY_ED25519, nullptr, as_unsigned(seed), raw_key_size)));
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

Result<Secret> SigningKey::make_pem() {
  const Handle<EVP_PKEY, EVP_PKEY_free> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
  const Handle<BIO, BIO_free> output(BIO_new(BIO_s_secmem()));
  if (!key || !output ||
      PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1)
    return openssl_error("cannot make a signing key");
  Secret pem = Secret::zeroed(BIO_ctrl_pending(output.get()));
  const int size = static_cast<int>(pem.size());
  if (BIO_read(output.get(), pem.writable().data(), size) != size)
    return openssl_error("cannot make a signing key");
  return pem;
}

Result<SigningKey> SigningKey::from_pem(const Secret& pem) {
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const Handle<BIO, BIO_free> input(
      BIO_new_mem_buf(pem.reveal().data(), static_cast<int>(pem.size())));
  Handle<EVP_PKEY, EVP_PKEY_free> key(
      input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_password, nullptr) : nullptr);
  ERR_clear_error();
  if (!key || EVP_PKEY_get_id(key.get()) != EVP_PKEY_ED25519)
    return error("it is not an unencrypted Ed25519 private key in PKCS #8 PEM");
  return owning(key.release());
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
