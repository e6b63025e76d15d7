// How net::Relay talks to the relay in a network whose sockets cannot be handed out.
//
// Each Order is one message on a SOCK_SEQPACKET channel. All but `reset` come with a carrier: one
// end of a socket pair, on which the relay writes an Answer and then does the job until it closes.
// So nothing inside that network can open a way out by itself.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>

namespace egret::net::relay {

struct Order {
  enum class Kind : std::uint32_t {
    listen,     // At `address`, for as long as the carrier is open.
    accept,     // Carry the next connection of the listener whose order had the id `subject`.
    connect,    // Carry a connection to `address`.
    datagrams,  // Carry those at `address`, both ways: each as an Envelope and then its bytes.
    reset,      // When the carrier of the order `subject` ends, reset its connection.
  };

  Kind kind = Kind::reset;
  std::uint64_t id = 0;
  std::uint64_t subject = 0;
  sockaddr_storage address{};
};

struct Answer {
  int failure = 0;  // An errno value.
  sockaddr_storage local{};
  sockaddr_storage peer{};
};

// A reply goes back in the envelope that the question came in.
struct Envelope {
  sockaddr_in client{};
  in_pktinfo asked{};
};

}  // namespace egret::net::relay
