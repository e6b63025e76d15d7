#include "policy/proxies.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace egret::policy {

Result<std::shared_ptr<const Proxy>> Proxy::parse(std::string_view url) {
  url = trim(url);
  if (istarts_with(url, "http://")) {
    url.remove_prefix(url.find("//") + 2);
  } else if (contains(url, "://")) {
    return error("egret can use only a proxy whose URL starts with http://");
  }
  if (url.ends_with('/')) url.remove_suffix(1);

  auto proxy = std::make_shared<Proxy>();
  if (const auto at = url.rfind('@'); at != std::string_view::npos) {
    std::string login = percent_decode(url.substr(0, at));
    if (!contains(login, ":")) login += ':';
    proxy->authorization.append("Basic ");
    proxy->authorization.append(to_base64(Secret(login)).reveal());
    wipe(login);
    url.remove_prefix(at + 1);
  }
  auto place = Destination::parse(Scheme::http, url);
  if (!place) return error("write a proxy's URL like http://proxy.corp.example:8080");
  proxy->place = std::move(*place);
  return proxy;
}

Result<Proxies> Proxies::read(const config::Node& node) {
  Proxies proxies;
  if (!node.present()) return proxies;
  proxies.set_by_policy_ = true;
  if (node.one_of({"none"})) return proxies;
  EGRET_ASSIGN(const std::string url, node.text());
  const auto proxy = Proxy::parse(url);
  if (!proxy) return node.error(proxy.error().message);
  proxies.https_ = proxies.http_ = *proxy;
  return proxies;
}

Status Proxies::adopt(const Environment& variable) {
  const auto in_either_case = [&variable](const std::string& name) {
    const auto value = variable(to_lower(name));
    return value ? value : variable(name);
  };
  std::string listed = in_either_case("NO_PROXY").value_or("");
  std::replace(listed.begin(), listed.end(), ' ', ',');
  for (const std::string_view entry : split(listed, ',')) {
    if (auto exception = Exception::parse(entry)) exceptions_.push_back(std::move(*exception));
  }
  if (set_by_policy_) return {};

  for (const auto& [name, slot] : {std::pair{"HTTPS_PROXY", &https_}, {"HTTP_PROXY", &http_}}) {
    const auto url = in_either_case(name);
    if (!url) continue;
    const auto proxy = Proxy::parse(*url);
    if (!proxy) {
      return error("{}: {}; or set `upstream.proxy` in the policy, to a URL or to none", name,
                   proxy.error().message);
    }
    *slot = *proxy;
  }
  return {};
}

std::vector<Destination> Proxies::places() const {
  std::vector<Destination> places;
  for (const auto& proxy : {https_, http_}) {
    if (proxy) places.push_back(proxy->place);
  }
  return places;
}

std::shared_ptr<const Proxy> Proxies::for_destination(const Destination& destination) const {
  const auto& proxy = destination.scheme == Scheme::http ? http_ : https_;
  if (!proxy || destination.host.is_loopback()) return nullptr;
  const auto excepts = [&](const Exception& exception) { return exception.covers(destination); };
  return std::any_of(exceptions_.begin(), exceptions_.end(), excepts) ? nullptr : proxy;
}

// Other programs pass over an entry that they cannot read, so people's lists have some.
std::optional<Proxies::Exception> Proxies::Exception::parse(std::string_view text) {
  if (text == "*") return Exception{};
  if (const auto range = Cidr::parse(text)) return Exception{*range};
  if (text.starts_with("*.")) text.remove_prefix(1);
  if (text.starts_with('.')) text.remove_prefix(1);
  const auto parts = AuthorityText::split(text);
  const auto host = parts ? Host::parse(parts->host) : parts.error();
  if (!host) return std::nullopt;
  return Exception{std::nullopt, host->text(), parts->port};
}

bool Proxies::Exception::covers(const Destination& destination) const {
  if (port && *port != destination.port) return false;
  const Host& host = destination.host;
  if (range) return host.address() && range->contains(*host.address());
  return domain.empty() || host.text() == domain || host.text().ends_with("." + domain);
}

}  // namespace egret::policy
