#pragma once

#include <string>

#include "base/file.h"
#include "tls-mitm/certificates.h"

namespace egret::tls {

// The certificate authority that clients trust. Safe to share between threads.
//
// It is stored as `ca.pem` in the state folder: the line `egret-ca 1`, then the certificate and
// the key in PEM form.
class Authority {
 public:
  // Makes the CA on first use, and a new one when the old has under 90 days left. Safe against a
  // rival process.
  static Result<Authority> open(const Path& state_folder,
                                Date now = std::chrono::system_clock::now());

  // A new CA in the stored form, and the reading of that.
  static Secret make_stored(Date now = std::chrono::system_clock::now());
  static Result<Authority> parse(const Secret& stored);

  bool has_expired() const {
    return expires_before(*certificate_, std::chrono::system_clock::now());
  }

  const std::string& certificate_pem() const { return pem_; }

  Certificate issue(const Host& host, EVP_PKEY& key, Validity validity) const {
    return make_leaf(host, key, validity, *certificate_, *key_);
  }

 private:
  Authority(Certificate certificate, Key key);
  static Result<Authority> create(const Path& file, Date now);

  Certificate certificate_;
  Key key_;
  std::string pem_;
};

}  // namespace egret::tls
