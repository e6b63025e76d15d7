#include "tls-mitm/tls_stream.h"

#include <openssl/err.h>

#include <stdexcept>

#include "base/crypto.h"

namespace egret::tls {
namespace {

// A system call costs about as much as encrypting a record does.
constexpr std::size_t records_per_write = 8;

}  // namespace

Context make_context(const SSL_METHOD* method) {
  Context context(SSL_CTX_new(method));
  if (!context) throw std::runtime_error(openssl_error("cannot set up TLS").message);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_read_ahead(context.get(), 1);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

TlsStream::TlsStream(SSL_CTX& context, net::Socket socket)
    : socket_(std::move(socket)), ssl_(SSL_new(&context)) {
  BIO* bio = ssl_ ? BIO_new(socket_method()) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  SSL_set_bio(ssl_.get(), bio, bio);
}

BIO_METHOD* TlsStream::socket_method() {
  static const auto method = [] {
    Handle<BIO_METHOD, BIO_meth_free> made(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "egret socket"));
    BIO_meth_set_read_ex(made.get(), read_socket);
    BIO_meth_set_write_ex(made.get(), write_socket);
    BIO_meth_set_ctrl(made.get(), [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return method.get();
}

// The end of the input is shown to OpenSSL as a pause. It would otherwise refuse to write as well,
// and a peer that has finished sending may still be reading.
int TlsStream::read_socket(BIO* bio, char* into, std::size_t size, std::size_t* done) {
  auto& self = *static_cast<TlsStream*>(BIO_get_data(bio));
  const auto received = self.socket_.read({into, size});
  BIO_clear_retry_flags(bio);
  *done = received ? received->size : 0;
  if (*done > 0) return 1;
  if (!received) self.read_failure_ = received.error();
  self.ended_ = received && received->ended;
  BIO_set_retry_read(bio);
  return 0;
}

int TlsStream::write_socket(BIO* bio, const char* bytes, std::size_t size, std::size_t* done) {
  auto& self = *static_cast<TlsStream*>(BIO_get_data(bio));
  BIO_clear_retry_flags(bio);
  Result<std::size_t> written = std::size_t{0};
  if (self.gathering_) {
    written = size;
    self.gathered_.append(bytes, size);
  } else if (self.send_gathered()) {
    written = self.socket_.write({bytes, size});
  }
  *done = written ? *written : 0;
  if (*done > 0) return 1;
  // A failure is shown as a pause too, so that an early response can still be read.
  if (!written) self.socket_failure_ = written.error();
  BIO_set_retry_write(bio);
  return 0;
}

Error TlsStream::failure() {
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) {
    const unsigned long first = ERR_peek_error();
    const bool alert = ERR_GET_LIB(first) == ERR_LIB_SSL &&
                       ERR_GET_REASON(first) >= SSL_AD_REASON_OFFSET &&
                       ERR_GET_REASON(first) <= SSL_AD_REASON_OFFSET + UINT8_MAX;
    return {openssl_error("TLS failed").message, alert ? peer_sent_alert : 0};
  }
  ERR_clear_error();
  return error("its certificate is not valid: {}", X509_verify_cert_error_string(verdict));
}

net::Task<Status> TlsStream::handshake() {
  for (;;) {
    const int result = SSL_do_handshake(ssl_.get());
    if (result == 1) co_return {};
    const int need = SSL_get_error(ssl_.get(), result);
    if (need != SSL_ERROR_WANT_READ && need != SSL_ERROR_WANT_WRITE) co_return failure();
    if (read_failure_) co_return *read_failure_;
    if (socket_failure_) co_return *socket_failure_;
    if (ended_) co_return error("the connection closed during the TLS handshake");
    if (need == SSL_ERROR_WANT_READ) co_await socket_.readable();
    if (need == SSL_ERROR_WANT_WRITE) co_await socket_.writable();
  }
}

std::string_view TlsStream::protocol() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return {reinterpret_cast<const char*>(name), size};
}

void TlsStream::note_read_result(int result) {
  const int need = result == 1 ? SSL_ERROR_NONE : SSL_get_error(ssl_.get(), result);
  starved_ = need == SSL_ERROR_WANT_READ;
  read_needs_room_ = need == SSL_ERROR_WANT_WRITE;
  if (need == SSL_ERROR_ZERO_RETURN) {
    ended_ = true;
  } else if (read_needs_room_ && socket_failure_) {
    read_failure_ = socket_failure_;
  } else if (starved_ && ended_) {
    // Many servers close without a close_notify. Doing so within a record is never innocent.
    const bool within_record =
        SSL_has_pending(ssl_.get()) == 1 || SSL_rstate_string(ssl_.get()) == std::string_view("RB");
    if (within_record) read_failure_ = error("the connection closed within a TLS record");
  } else if (need != SSL_ERROR_NONE && !starved_ && !read_needs_room_) {
    read_failure_ = failure();
  }
}

Result<net::Received> TlsStream::read(std::span<char> into) {
  std::size_t total = 0;
  while (total < into.size() && !ended_ && !read_failure_ && has_input()) {
    std::size_t size = 0;
    const int result = SSL_read_ex(ssl_.get(), into.data() + total, into.size() - total, &size);
    note_read_result(result);
    if (result != 1) break;
    total += size;
  }
  if (total > 0) return net::Received{total};
  if (read_failure_) return *read_failure_;
  return net::Received{.ended = ended_};
}

net::Wait TlsStream::readable() {
  if (ended_ || read_failure_) return {};
  if (read_needs_room_) return socket_.writable();
  if (!starved_ && SSL_has_pending(ssl_.get()) == 1) return {};
  return socket_.readable();
}

net::Pulse TlsStream::pulse() {
  while (!ended_ && !read_failure_) {
    if (has_input()) {
      char byte = 0;
      std::size_t size = 0;
      const int result = SSL_peek_ex(ssl_.get(), &byte, 1, &size);
      note_read_result(result);
      if (result == 1) return net::Pulse::has_data;
      if (ended_ || read_failure_) break;
    }
    if (read_needs_room_ || socket_.pulse() == net::Pulse::quiet) return net::Pulse::quiet;
  }
  return net::Pulse::closed;
}

// Bytes count as taken only when their records have left, since the caller may write no more.
Result<std::size_t> TlsStream::write(std::string_view bytes) {
  if (bytes.size() < sealed_) return error("an earlier write was broken off");
  if (sealed_ == 0) {
    if (bytes.size() <= SSL3_RT_MAX_PLAIN_LENGTH) return seal(bytes);
    bytes = bytes.substr(0, records_per_write * SSL3_RT_MAX_PLAIN_LENGTH);
    gathered_.reserve((bytes.size() / SSL3_RT_MAX_PLAIN_LENGTH + 1) * largest_record);
    while (sealed_ < bytes.size()) {
      gathering_ = true;
      const auto size = seal(bytes.substr(sealed_));
      gathering_ = false;
      if (!size) return size.error();
      if (*size == 0) break;
      sealed_ += *size;
    }
  }
  if (send_gathered()) return std::exchange(sealed_, 0);
  if (socket_failure_) return *socket_failure_;
  return std::size_t{0};
}

// Whether none are left.
bool TlsStream::send_gathered() {
  if (gathered_.empty()) return true;
  const auto written = socket_.write(gathered_);
  if (!written) socket_failure_ = written.error();
  gathered_.erase(0, written ? *written : 0);
  if (gathered_.empty()) std::string().swap(gathered_);
  return gathered_.empty();
}

// Makes one record of the start of `bytes`.
Result<std::size_t> TlsStream::seal(std::string_view bytes) {
  std::size_t size = 0;
  const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &size);
  if (result == 1) return size;
  if (SSL_get_error(ssl_.get(), result) != SSL_ERROR_WANT_WRITE) return failure();
  if (socket_failure_) return *socket_failure_;
  return std::size_t{0};
}

void TlsStream::finish() {
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
  socket_.finish();
}

}  // namespace egret::tls
