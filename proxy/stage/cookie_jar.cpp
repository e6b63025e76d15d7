#include "proxy/stage/cookie_jar.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"

namespace egret::proxy {
namespace {

// Clients drop the blanks around a cookie's name and value, and some the quotes.
std::string cookie_digest(std::string_view realm, std::string_view pair) {
  const std::string_view name = pair.substr(0, pair.find('='));
  std::string_view value = trim(pair.substr(std::min(name.size() + 1, pair.size())));
  if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"'))
    value = value.substr(1, value.size() - 2);
  return std::string(sha256(fmt::format("{}\n{}={}", realm, trim(name), value)).view());
}

}  // namespace

void CookieJar::add(std::string_view realm, std::string_view pair) {
  std::string digest = cookie_digest(realm, pair);
  const std::scoped_lock lock(mutex_);
  if (!digests_.insert(digest).second) return;
  oldest_first_.push_back(std::move(digest));
  if (oldest_first_.size() <= capacity) return;
  digests_.erase(oldest_first_.front());
  oldest_first_.pop_front();
}

bool CookieJar::has(std::string_view realm, std::string_view pair) const {
  const std::string digest = cookie_digest(realm, pair);
  const std::scoped_lock lock(mutex_);
  return digests_.contains(digest);
}

}  // namespace egret::proxy
