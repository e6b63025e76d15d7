// Who the agents of a shared gateway are, and how a client is known as one of them. No I/O.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "proxy/agent.h"
#include "proxy/codec/login.h"

namespace egret::proxy {

// Who may come in by a listener.
struct Door {
  std::string owner;  // If set, no other agent may.

  // If set, a client with no login is this agent. Unless it is the owner, that holds only while
  // there is no other agent, who could otherwise pass for it.
  std::string guest;
};

class Roster {
 public:
  struct Member {
    std::shared_ptr<const Agent> agent;
    std::string password;
  };

  void add(Member member);
  const std::map<std::string, Member>& members() const { return members_; }

  // The name of the agent that a client at `door` is, which lasts as long as the roster.
  Result<std::string_view, Denial> identify(const Door& door,
                                            const std::optional<Login>& login) const;

 private:
  std::map<std::string, Member> members_;
};

}  // namespace egret::proxy
