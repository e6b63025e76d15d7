#pragma once

#include <memory>
#include <string>

#include "tls-mitm/alpn.h"
#include "tls-mitm/certificates.h"
#include "tls-mitm/tls_stream.h"

namespace egret::tls {

// Whom origins' certificates may come from, beside the system's roots. Threads share it, so it
// holds text: OpenSSL writes to a parsed certificate when it first verifies with it.
class ExtraRoots {
 public:
  // The file that the operator's SSL_CERT_FILE names. Call it before any agent could change that.
  static ExtraRoots of_operator();

  // That file as it was read, and `configured`: the text of `upstream.ca_file`, or empty.
  Result<ExtraRoots> with(std::string_view configured) const;

  void add_to(X509_STORE& store) const;

 private:
  std::string configured_;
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
