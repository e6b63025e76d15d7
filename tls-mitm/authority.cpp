#include "tls-mitm/authority.h"

#include "base/crypto.h"
#include "base/text.h"

namespace egret::tls {
namespace {

using std::chrono::days;

constexpr std::string_view format_name = "egret-ca ";
constexpr std::string_view format_line = "egret-ca 1\n";
constexpr std::size_t max_ca_file_size = std::size_t{64} * 1024;
constexpr days root_lifetime{3650};
constexpr days root_renewal_margin{90};

}  // namespace

Authority::Authority(Certificate certificate, Key key)
    : certificate_(std::move(certificate)), key_(std::move(key)), pem_(to_pem(*certificate_)) {}

Result<Authority> Authority::open(const Path& state_folder, Date now) {
  const Path file = state_folder / "ca.pem";
  EGRET_ASSIGN(const Fd lock, lock_file(state_folder / "ca.lock"));
  const auto stored = read_secret_file(file, max_ca_file_size);
  if (!stored) return stored.error().code == ENOENT ? create(file, now) : stored.error();

  if (stored->reveal().starts_with(format_name) && !stored->reveal().starts_with(format_line)) {
    return error("{} was written by a later egret; upgrade to use it", printable(file.string()));
  }
  auto authority = parse(*stored);
  if (!authority) {
    return error("the CA in {} is damaged: {}. Delete the file, and egret makes a new one",
                 printable(file.string()), authority.error().message);
  }
  if (expires_before(*authority->certificate_, now + root_renewal_margin)) return create(file, now);
  return authority;
}

Result<Authority> Authority::parse(const Secret& stored) {
  if (!stored.reveal().starts_with(format_line)) return error("its first line is wrong");
  EGRET_ASSIGN(auto certificates, read_certificates(stored.reveal()));
  EGRET_ASSIGN(Key key, read_key(stored));
  if (X509_check_private_key(certificates.front().get(), key.get()) != 1) {
    return openssl_error("the key is not the certificate's");
  }
  return Authority(std::move(certificates.front()), std::move(key));
}

Secret Authority::make_stored(Date now) {
  const Key key = make_key();
  Secret stored(format_line);
  stored.append(to_pem(*make_root(*key, {now - days(2), now + root_lifetime})));
  stored.append(to_pem(*key).reveal());
  return stored;
}

Result<Authority> Authority::create(const Path& file, Date now) {
  const Secret stored = make_stored(now);
  EGRET_TRY(replace_file(file, stored.reveal()));
  return parse(stored);
}

}  // namespace egret::tls
