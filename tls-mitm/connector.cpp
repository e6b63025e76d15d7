#include "tls-mitm/connector.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/crypto.h"
#include "base/environment.h"
#include "base/file.h"

namespace egret::tls {
namespace {

constexpr std::size_t max_bundle_size = std::size_t{16} << 20;

bool is_hashed_folder(const Path& folder) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".0") return true;
  }
  return false;
}

// From a hashed folder OpenSSL reads just the roots that it needs.
void add_system_roots(X509_STORE& store) {
  if (is_hashed_folder(X509_get_default_cert_dir())) {
    X509_STORE_load_path(&store, X509_get_default_cert_dir());
  } else {
    X509_STORE_load_file(&store, X509_get_default_cert_file());
  }
  ERR_clear_error();  // With no roots, every origin fails verification and says so.
}

void add_listed_roots(X509_STORE& store, std::string_view pem) {
  if (const auto roots = read_certificates(pem)) {
    for (const Certificate& root : *roots) X509_STORE_add_cert(&store, root.get());
  }
}

bool expect_host(SSL& ssl, const Host& host) {
  X509_VERIFY_PARAM* checks = SSL_get0_param(&ssl);
  const std::string& text = host.text();
  if (host.address()) return X509_VERIFY_PARAM_set1_ip_asc(checks, text.c_str()) == 1;
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  std::string server_name = text;
  return X509_VERIFY_PARAM_set1_host(checks, text.data(), text.size()) == 1 &&
         SSL_ctrl(&ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                  server_name.data()) == 1;
}

}  // namespace

ExtraRoots ExtraRoots::of_operator() {
  ExtraRoots roots;
  if (const auto file = variable("SSL_CERT_FILE")) {
    if (auto bundle = read_file(*file, max_bundle_size)) roots.bundle_ = std::move(*bundle);
  }
  return roots;
}

Result<ExtraRoots> ExtraRoots::with(std::string_view configured) const {
  if (!configured.empty()) {
    const auto certificates = read_certificates(configured);
    if (!certificates) return error("upstream.ca_file: {}", certificates.error().message);
  }
  ExtraRoots roots;
  roots.configured_ = configured;
  roots.bundle_ = bundle_;
  return roots;
}

void ExtraRoots::add_to(X509_STORE& store) const {
  add_listed_roots(store, configured_);
  add_listed_roots(store, bundle_);
}

void Connector::start() {
  context_ = make_context(TLS_client_method());
  // Downloads are read several records at a time. Clients get no such buffer to leave half full.
  SSL_CTX_set_default_read_buffer_len(context_.get(), 4 * largest_record);
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  X509_STORE* store = SSL_CTX_get_cert_store(context_.get());
  add_system_roots(*store);
  roots_->add_to(*store);
  // What the operator lists is trusted even if it is not self-signed. Strict mode stays off:
  // corporate chains fail it.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

net::Task<Result<std::unique_ptr<TlsStream>>> Connector::connect(net::Socket socket,
                                                                 const Host& host, Offer offer) {
  const std::string_view protocols = protocols_of(offer);
  if (!context_) start();
  auto stream = std::make_unique<TlsStream>(*context_, std::move(socket));
  SSL& ssl = stream->ssl();
  SSL_set_connect_state(&ssl);
  if (!expect_host(ssl, host) ||
      SSL_set_alpn_protos(&ssl, as_unsigned(protocols.data()),
                          static_cast<unsigned>(protocols.size())) != 0) {
    co_return openssl_error("cannot set up TLS");
  }
  EGRET_CO_TRY(co_await stream->handshake());
  co_return std::move(stream);
}

}  // namespace egret::tls
