#include "base/thread.h"

#include <pthread.h>

#include <csignal>

#include "base/handle.h"

namespace egret {
namespace {

void restore_signal_mask(sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); }

}  // namespace

// A new thread inherits its maker's mask.
std::thread thread_without_signals(std::function<void()> work) {
  sigset_t all{};
  sigset_t before{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const Handle<sigset_t, restore_signal_mask> blocked(&before);
  return std::thread(std::move(work));
}

}  // namespace egret
