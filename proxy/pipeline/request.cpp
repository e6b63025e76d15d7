#include "proxy/pipeline/request.h"

#include <algorithm>

#include "base/text.h"

namespace egret::proxy {

bool Request::carries(const vault::Credential* credential) const {
  return std::ranges::find(credentials, credential) != credentials.end();
}

void Request::carry(const vault::Credential& credential) {
  if (!carries(&credential)) credentials.push_back(&credential);
}

std::string_view Request::real_value(const vault::Credential& carried, vault::Role role) const {
  if (!carried.lease) return carried.value_of(role);
  for (const auto& [credential, grant] : grants) {
    if (credential == &carried) return (*grant)[role];
  }
  return {};
}

std::size_t Request::weight_of_acts() const {
  constexpr std::size_t copies = 4;  // As found, as refused, as shown, and in a question.
  std::size_t weight = 0;
  if (!ruling) return weight;
  for (const policy::Act& act : ruling->acts) weight += copies * (sizeof(act) + act.name.size());
  return weight;
}

std::string Request::summary() const {
  constexpr std::size_t max_shown = 500;
  if (shown)
    return printable(
        fmt::format("{} {}{}", shown->method, shown->host, shown->path).substr(0, max_shown));
  if (carriage != policy::Carriage::http) {
    return fmt::format("{} {}:{}", name_of(carriage), destination.host.in_url(), destination.port);
  }
  const std::string where = destination.host.text().empty() ? "" : destination.url();
  if (head.method.empty()) return where.empty() ? "a request" : "a request to " + where;
  const std::string text = fmt::format("{} {}{}", method(), where, head.path());
  return printable(text.size() > max_shown ? text.substr(0, max_shown) + "..." : text);
}

}  // namespace egret::proxy
