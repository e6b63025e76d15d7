#include "vault/errands.h"

#include "base/thread.h"

namespace egret::vault {

void Errands::start(std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  errands_.remove_if([](Errand& errand) {
    if (!errand.done) return false;
    errand.thread.join();
    return true;
  });
  std::list<Errand> started(1);
  Errand& errand = started.front();
  errand.thread = thread_without_signals([&errand, work = std::move(work)] {
    work();
    errand.done = true;
  });
  errands_.splice(errands_.end(), started);
}

void Errands::finish() {
  ending_.request_stop();
  const std::scoped_lock lock(mutex_);
  for (Errand& errand : errands_) errand.thread.join();
  errands_.clear();
}

}  // namespace egret::vault
