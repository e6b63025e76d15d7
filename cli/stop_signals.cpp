#include "cli/stop_signals.h"

#include <sys/signalfd.h>

#include <csignal>

namespace egret::cli {

Result<Fd> queue_stop_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) ::sigaddset(&signals, signal);
  Fd queue(::signalfd(-1, &signals, SFD_CLOEXEC));
  if (!queue || ::pthread_sigmask(SIG_BLOCK, &signals, nullptr) != 0)
    return system_error("cannot take over signals");
  return queue;
}

}  // namespace egret::cli
