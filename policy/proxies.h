// Which corporate proxy, if any, stands between the gateway and an origin.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/destination.h"
#include "base/secret.h"
#include "config/node.h"

namespace egret::policy {

struct Proxy {
  Destination place;
  Secret authorization;  // The value of Proxy-Authorization, or empty.

  // `[http://][USER:PASSWORD@]HOST[:PORT]`. An error never quotes the text.
  static Result<std::shared_ptr<const Proxy>> parse(std::string_view url);
};

class Proxies {
 public:
  using Environment = std::function<std::optional<std::string>(const std::string&)>;

  // From `upstream.proxy`: a URL, or `none`.
  static Result<Proxies> read(const config::Node& node);

  // Takes the operator's NO_PROXY and, unless the policy has spoken, HTTPS_PROXY and HTTP_PROXY.
  Status adopt(const Environment& variable);

  // Null for a direct connection. Loopback is always direct.
  std::shared_ptr<const Proxy> for_destination(const Destination& destination) const;

  bool has_login_from_policy() const {
    return set_by_policy_ && https_ && !https_->authorization.empty();
  }

  // Where the proxies are.
  std::vector<Destination> places() const;

 private:
  // An entry of NO_PROXY.
  struct Exception {
    std::optional<Cidr> range;
    std::string domain;  // With its subdomains. Empty, with no range, is everything.
    std::optional<std::uint16_t> port;

    static std::optional<Exception> parse(std::string_view text);
    bool covers(const Destination& destination) const;
  };

  bool set_by_policy_ = false;
  std::shared_ptr<const Proxy> https_;  // Tunnels use this one too.
  std::shared_ptr<const Proxy> http_;
  std::vector<Exception> exceptions_;
};

}  // namespace egret::policy
