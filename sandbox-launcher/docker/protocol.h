// What the helper and a container's init agree on.
//
// Init connects to the socket, and is sent `plan` with the plan, the channel for sockets and the
// channel to egret. Its text is a Heritage and then the seccomp filter. Init answers `ready`, and
// ends when this connection does. The network step connects next, is sent `start` with the backend
// as its number, and answers `ready` with any raw sockets. The socket is then removed.
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <string_view>

namespace egret::sandbox::docker {

inline constexpr std::string_view boot_folder = "/run/egret-init";
inline constexpr std::string_view init_name = "egret-init";
inline constexpr std::string_view socket_name = "socket";
inline constexpr std::string_view network_flag = "--set-up-network";

// Init's exit status if it cannot connect, and so cannot say why.
inline constexpr int exit_unconnected = 111;

// Only the network step has the right to make raw sockets, so it makes those the gateway needs.
inline constexpr std::array<int, 2> raw_protocols{IPPROTO_TCP, IPPROTO_ICMP};

// Those that nohup or a shell's `&` may have set to be ignored.
inline constexpr std::array ignorable_signals{SIGHUP, SIGINT, SIGQUIT};

// What the command would have inherited, had egret started it.
struct Heritage {
  mode_t file_mask = 0;
  std::array<bool, ignorable_signals.size()> ignored{};
};

}  // namespace egret::sandbox::docker
