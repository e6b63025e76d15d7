// The gateway's limits. docs/limits.md lists them for users.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace egret::proxy::limits {

inline constexpr std::size_t connections = 8192;  // From clients, and as many to origins.
inline constexpr std::size_t requests = 8192;     // In progress, over all of them.
inline constexpr std::chrono::seconds client_handshake_time{30};
inline constexpr std::chrono::seconds request_head_time{60};
inline constexpr std::chrono::seconds unexpected_port_time{1};  // For a tunnel's first byte.
inline constexpr std::chrono::minutes client_idle_time{30};
inline constexpr std::chrono::seconds linger_time{30};

// What the gateway may hold for one agent, over all loops. See Budget.
inline constexpr std::size_t agent_memory = std::size_t{512} << 20;
inline constexpr std::size_t least_agent_memory = std::size_t{16} << 20;
inline constexpr std::size_t strangers_memory = std::size_t{16} << 20;
// What is claimed for a thing's own state, apart from the bytes that pass through it.
inline constexpr std::size_t connection_cost = 32 << 10;
inline constexpr std::size_t handshake_cost = 192 << 10;  // OpenSSL takes a hello of 128 KiB.
inline constexpr std::size_t session_cost = 32 << 10;     // In HTTP/2.
inline constexpr std::size_t stream_cost = 4 << 10;
inline constexpr std::size_t request_cost = 16 << 10;
inline constexpr std::uint64_t decoded_between_rests = 8 << 20;  // See Pace.
inline constexpr std::chrono::milliseconds rest_time{1};

inline constexpr int login_tries = 4;                     // On one connection.
inline constexpr int strangers_recorded_per_second = 10;  // On one loop.
inline constexpr std::chrono::milliseconds drain_quiet_time{250};
inline constexpr std::size_t admin_connections = 64;
inline constexpr std::chrono::seconds admin_connection_time{10};

inline constexpr std::chrono::seconds connect_time{30};  // TCP and TLS together.
inline constexpr std::size_t idle_origin_connections = 512;
inline constexpr std::chrono::seconds origin_idle_time{55};
inline constexpr std::size_t replayable_body_size = std::size_t{1} << 20;
// A request's body that must be inspected whole.
inline constexpr std::size_t whole_body_size = std::size_t{64} << 20;
inline constexpr std::chrono::minutes whole_body_time{5};
inline constexpr std::size_t prescanned_body_size = std::size_t{1} << 20;
inline constexpr std::size_t signed_chunk_size = std::size_t{16} << 20;
inline constexpr std::size_t fetched_body_size = std::size_t{1} << 20;  // For the gateway itself.
// A response that may have to be rewritten whole is given this long to arrive, if it is this small.
inline constexpr std::chrono::milliseconds rewritable_body_time{500};
inline constexpr std::size_t rewritable_body_size = std::size_t{1} << 20;
inline constexpr std::size_t rewritable_decoded_size = std::size_t{8} << 20;
inline constexpr int tries = 4;  // Of a request that the origin has not acted on.
inline constexpr int interim_responses = 100;

inline constexpr std::uint32_t client_streams = 128;  // On one HTTP/2 connection.
inline constexpr std::uint32_t stream_window = 256 << 10;
// A download's window must cover a round trip to its origin. Relaying copies what it holds, so each
// byte of growth is claimed several times over beforehand.
inline constexpr std::size_t largest_stream_window = std::size_t{4} << 20;
inline constexpr std::size_t window_cost = 4;
inline constexpr std::uint64_t stream_reset_burst = 1000;
inline constexpr std::uint64_t stream_resets_per_second = 100;

inline constexpr std::size_t prompts = 32;  // That one agent may have waiting for an answer.
inline constexpr std::size_t prompts_per_minute = 120;
inline constexpr std::size_t requests_per_prompt = 64;
inline constexpr std::size_t preview_size = 2048;  // Of a held request's body, and of its headers.
inline constexpr std::size_t waiting_news = 1024;

inline constexpr std::size_t names = 65534;  // That the sandbox's DNS remembers.
inline constexpr std::size_t named_port_listeners = 256;

// Lifts the soft limit on descriptors to the hard one. Programs started afterwards inherit that.
void raise_descriptor_limit();

// `connections`, or as many as the limit on descriptors leaves for each of this many loops.
std::size_t connections_per_loop(std::size_t loops);

}  // namespace egret::proxy::limits
