#include "proxy/oversight/newsdesk.h"

#include <sys/eventfd.h>

#include <system_error>

#include "base/text.h"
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

void Newsdesk::post_denial(const std::string& agent, const Tally::Denied& denied) {
  if (!wants_traffic()) return;
  News news{
      News::Kind::denial, agent,
      printable(fmt::format("denied {} ({}): {}", denied.what, denied.reason, denied.detail))};
  news.details.set("request", denied.what);
  news.details.set("reason", denied.reason);
  post(std::move(news));
}

void Newsdesk::post_finding(const std::string& agent, const std::string& request,
                            std::string_view name) {
  if (!wants_traffic()) return;
  News news{News::Kind::finding, agent, printable(fmt::format("found {} in {}", name, request))};
  news.details.set("request", request);
  news.details.set("finding", std::string(name));
  post(std::move(news));
}

void Newsdesk::post_notice(const std::string& agent, std::string_view text) {
  const Logbook::Page page = log().open(agent);
  std::set<std::string>& notices = page.tally.notices;
  const std::string safe = printable(page.chain.concealed(text));
  if (notices.size() < Tally::max_notices && notices.insert(safe).second)
    post({News::Kind::notice, agent, safe});
}

void Newsdesk::ring() const { ::eventfd_write(bell_.get(), 1); }

std::vector<News> Newsdesk::take() {
  const std::scoped_lock lock(mutex_);
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
  return std::exchange(waiting_, {});
}

}  // namespace egret::proxy
