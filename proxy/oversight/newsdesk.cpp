#include "proxy/oversight/newsdesk.h"

#include <sys/eventfd.h>

#include <system_error>

#include "proxy/limits.h"

namespace egret::proxy {

Newsdesk::Newsdesk() : bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!bell_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Newsdesk::post(News news) {
  const std::scoped_lock lock(mutex_);
  if (is_traffic(news.kind) && waiting_.size() >= limits::waiting_news) return;
  waiting_.push_back(std::move(news));
  ring();
}

void Newsdesk::ring() const { ::eventfd_write(bell_.get(), 1); }

std::vector<News> Newsdesk::take() {
  const std::scoped_lock lock(mutex_);
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
  return std::exchange(waiting_, {});
}

}  // namespace egret::proxy
