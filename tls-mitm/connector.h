#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tls-mitm/alpn.h"
#include "tls-mitm/certificates.h"
#include "tls-mitm/tls_stream.h"

namespace egret::tls {

// Whom origins' certificates may come from, beside the system's roots.
class ExtraRoots {
 public:
  // `configured` is the text of `upstream.ca_file`, or empty. The file that the operator's
  // SSL_CERT_FILE names is read now, before any agent could change it.
  static Result<ExtraRoots> load(std::string_view configured);

  // The same for another `configured`, with that file as it was read.
  Result<ExtraRoots> with(std::string_view configured) const;

  void add_to(X509_STORE& store) const;

 private:
  std::vector<Certificate> configured_;
  std::string bundle_;  // Parsed when it is needed: that takes tens of milliseconds.
};

// Starts TLS to origins, and always verifies them. For one thread.
class Connector {
 public:
  explicit Connector(std::shared_ptr<const ExtraRoots> roots) : roots_(std::move(roots)) {}

  net::Task<Result<std::unique_ptr<TlsStream>>> connect(net::Socket socket, const Host& host,
                                                        Offer offer);

 private:
  void start();

  std::shared_ptr<const ExtraRoots> roots_;
  Context context_;  // Made on first use.
};

}  // namespace egret::tls
