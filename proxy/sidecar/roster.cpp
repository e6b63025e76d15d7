#include "proxy/sidecar/roster.h"

#include "base/crypto.h"

namespace egret::proxy {
namespace {

Denial unknown_client(std::string_view cause) {
  return {"proxy_auth",
          fmt::format("{}; `egret env` prints a proxy URL with the right ones", cause), 407};
}

}  // namespace

void Roster::add(Member member) {
  std::string name = member.agent->name;
  members_.insert_or_assign(std::move(name), std::move(member));
}

Result<std::string_view, Denial> Roster::identify(const Door& door,
                                                  const std::optional<Login>& login) const {
  if (!login) {
    const auto guest = members_.find(door.guest);
    if (guest != members_.end() && (door.guest == door.owner || members_.size() == 1)) {
      return std::string_view(guest->first);
    }
    return unknown_client("this listener needs proxy credentials");
  }
  // One answer for a wrong name and a wrong password, so that names cannot be found by trying.
  const auto member = members_.find(login->user);
  if (member == members_.end() ||
      !equal_in_constant_time(member->second.password, login->password)) {
    return unknown_client("the proxy credentials are wrong");
  }
  if (!door.owner.empty() && door.owner != member->first) {
    return unknown_client("the proxy credentials are not those of this listener's agent");
  }
  return std::string_view(member->first);
}

}  // namespace egret::proxy
