#pragma once

#include <openssl/ssl.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/handle.h"
#include "net/socket.h"

namespace egret::tls {

// The code of an error that the peer itself announced.
inline constexpr int peer_sent_alert = EPROTO;

inline constexpr std::size_t largest_record =
    SSL3_RT_MAX_PLAIN_LENGTH + SSL3_RT_MAX_ENCRYPTED_OVERHEAD;

using Context = Handle<SSL_CTX, SSL_CTX_free>;

// What both sides share: TLS 1.2 or later, no renegotiation, and no buffers while idle.
Context make_context(const SSL_METHOD* method);

// TLS over a socket. OpenSSL reads and writes the socket itself, except that the records of one
// long write are gathered and leave in one system call.
class TlsStream final : public net::Stream {
 public:
  TlsStream(SSL_CTX& context, net::Socket socket);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;

  SSL& ssl() { return *ssl_; }
  net::Task<Status> handshake();

  // The protocol that ALPN chose, or nothing.
  std::string_view protocol() const;

  Result<net::Received> read(std::span<char> into) override;
  Result<std::size_t> write(std::string_view bytes) override;
  net::Wait readable() override;
  net::Wait writable() override { return socket_.writable(); }
  net::Pulse pulse() override;
  void finish() override;
  void abort() override { socket_.abort(); }

 private:
  static BIO_METHOD* socket_method();
  static int read_socket(BIO* bio, char* into, std::size_t size, std::size_t* done);
  static int write_socket(BIO* bio, const char* bytes, std::size_t size, std::size_t* done);

  Result<std::size_t> seal(std::string_view bytes);
  bool send_gathered();
  bool has_input() const { return socket_.may_read() || SSL_has_pending(ssl_.get()) == 1; }
  void note_read_result(int result);
  Error failure();

  net::Socket socket_;
  Handle<SSL, SSL_free> ssl_;
  std::optional<Error> read_failure_;
  std::optional<Error> socket_failure_;
  std::string gathered_;    // Records that the socket has yet to take,
  std::size_t sealed_ = 0;  // and how many of the caller's bytes they stand for.
  bool gathering_ = false;
  bool ended_ = false;
  bool starved_ = false;  // The last read found less than a whole record.
  bool read_needs_room_ = false;
};

}  // namespace egret::tls
