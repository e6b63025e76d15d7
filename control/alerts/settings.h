// Where the operator wants to be told things: the policy's `alerts`, and its `approval` section.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/node.h"
#include "policy/upstream.h"
#include "proxy/oversight/newsdesk.h"
#include "tls-mitm/connector.h"
#include "vault/spec.h"

namespace egret::control {

using NewsKinds = std::set<proxy::News::Kind>;

// Where a secret of the gateway's own is: `vault:NAME`, `env:NAME` or `file:PATH`. Anything else is
// the error `flaw`.
Result<vault::CredentialSpec> read_secret_place(const config::Node& node, std::string_view flaw);

// A webhook or an ntfy topic, with its secrets in hand.
struct Outlet {
  bool is_ntfy = false;
  vault::Url url;  // For ntfy, the server's.
  std::string topic;
  std::shared_ptr<const Secret> token;  // May be null.
  NewsKinds events;

  std::string reply_topic() const { return topic + "-reply"; }
};

// All of one agent's, and the way to them.
struct Outlets {
  std::vector<Outlet> alerts;
  std::optional<Outlet> phone;  // `approval.ntfy`
  bool desktop = true;
  policy::Upstream upstream;
  std::shared_ptr<const tls::ExtraRoots> roots;

  bool wants_traffic() const;
};

// The same as a policy has them. Nothing here is a secret.
struct AlertSettings {
  struct Entry {
    std::string position;
    bool is_ntfy = false;
    std::string typed_url;  // Empty if it comes from `url`.
    std::optional<vault::CredentialSpec> url;
    std::optional<vault::CredentialSpec> token;
    NewsKinds events;
  };

  std::vector<Entry> alerts;
  std::optional<Entry> phone;
  bool desktop = true;

  // Reads its sections from a policy file's top-level map.
  static Result<AlertSettings> read(const config::Node& root);

  // What a sandbox must keep from the agent.
  std::vector<vault::CredentialSpec> secrets() const;
  std::vector<std::string> warnings() const;

  // The server that answers come from, if it is typed in the policy.
  std::optional<Destination> typed_approval_server() const;

  // The caller adds the way to them.
  using Fetch = std::function<Result<Secret>(const vault::CredentialSpec&)>;
  Result<Outlets> open(const Fetch& fetch) const;
};

}  // namespace egret::control
