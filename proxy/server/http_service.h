#pragma once

#include "net/socket.h"
#include "proxy/pipeline/pipeline.h"
#include "proxy/server/distrust_watch.h"
#include "tls-mitm/acceptor.h"

namespace egret::proxy {

// Serves a connection whose target is known and whose traffic is inspected, in whichever form of
// HTTP the client begins: with TLS or without, version 1 or 2.
//
// Every handshake is completed, whether its host is allowed or not, so that a denial can be given
// inside TLS, where the client will show it.
class HttpService {
 public:
  HttpService(Pipeline& pipeline, Journal& journal, Share& share, tls::Acceptor& acceptor,
              net::Latch& closing)
      : pipeline_(pipeline),
        journal_(journal),
        share_(share),
        acceptor_(acceptor),
        closing_(closing),
        distrust_(journal) {}

  // Whether the port is a usual one, or one that a rule names.
  bool expects(const Destination& target) const;

  net::Task<> serve(net::Socket& socket, Entry& entry);

  // For plain HTTP with no target, where each request's Host says where it goes.
  net::Task<> serve_by_host(net::Socket& socket, Entry& entry);

  // Records that the entry's target was refused, since no rule is about its port.
  void note_closed_port(const Entry& entry);

  net::Task<> finish() { return distrust_.finish(); }

 private:
  net::Task<std::unique_ptr<tls::TlsStream>> accept_tls(net::Socket& socket, Entry& entry);
  net::Task<> serve_requests(net::Stream& stream, const Entry& entry, bool http2);

  Pipeline& pipeline_;
  Journal& journal_;
  Share& share_;
  tls::Acceptor& acceptor_;
  net::Latch& closing_;
  DistrustWatch distrust_;
};

}  // namespace egret::proxy
