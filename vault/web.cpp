#include "vault/web.h"

#include <algorithm>

#include "base/text.h"

namespace egret::vault {

Result<Url> Url::parse(std::string_view text) {
  EGRET_ASSIGN(Url url, parse_any(text));
  if (url.destination.scheme == Scheme::http && !url.destination.host.is_loopback()) {
    return error("a secret leaves this machine only over verified TLS; use https://");
  }
  return url;
}

Result<Url> Url::parse_any(std::string_view text) {
  const Scheme scheme = istarts_with(text, "http://") ? Scheme::http : Scheme::https;
  const std::string start = fmt::format("{}://", name_of(scheme));
  const auto fits = [](char c) { return c > ' ' && c <= '~' && c != '#'; };
  const Error flaw = error("this is not a URL like https://auth.example.com/token");
  if (!istarts_with(text, start) || !std::ranges::all_of(text, fits)) return flaw;

  text.remove_prefix(start.size());
  const std::string_view authority = text.substr(0, text.find('/'));
  auto destination = Destination::parse(scheme, authority);
  if (!destination) return flaw;
  const std::string_view target = text.substr(authority.size());
  return Url{std::move(*destination), std::string(target.empty() ? "/" : target)};
}

Url Url::operator/(std::string_view more) const {
  return {destination, fmt::format("{}{}{}", target, target.ends_with('/') ? "" : "/", more)};
}

}  // namespace egret::vault
