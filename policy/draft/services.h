// The rules of a draft that are not plain: presets, repositories, MCP and GraphQL endpoints, models
// and tunnels. Its memory is bounded.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "policy/draft/draft.h"

namespace egret::policy {

// Whether it is a push whose refs the log lacks.
bool is_unread_push(const LoggedCall& call);

// Such a call names a model, as the log does not show, but only one that is also called.
bool only_counts_tokens(const LoggedCall& call);

class Services {
 public:
  static constexpr std::size_t max_services = 1'000;
  static constexpr std::size_t max_name_bytes = std::size_t{1} << 19;  // Of all acts together.

  explicit Services(std::span<const Policy> offers);

  // Passes over a call that is for no such service, or that no rule could allow.
  void add(const WantedCall& wanted);

  std::vector<DraftItem> items() const;
  const std::map<std::string, std::size_t>& wide_presets() const { return wide_presets_; }
  bool has_overflowed() const { return has_overflowed_; }

  // A policy can have no finer rule on such a host.
  bool is_tunnelled(const Host& host) const;

 private:
  struct Service {
    DraftItem head;
    Host host;
    RuleSet places{Effect::grant};  // An endpoint's. Empty if it takes every call with its key.
    const Policy* offer = nullptr;
    std::map<Act::Kind, std::set<std::string>> names;
    Support reads;
    Support writes;
    bool is_in_use = false;
    bool has_unread_model = false;
  };

  // Null if there is no room for it.
  Service* service_named(const std::string& key);
  Service* service_for(const WantedCall& wanted);
  Service* endpoint_for(Subject subject, std::string_view path, const LoggedCall& call);
  Service* preset_for(const WantedCall& wanted);
  Service* model_route_for(const LoggedCall& call);
  Service* local_server_for(const std::string& name);
  void add_tunnel(const WantedCall& wanted);

  std::vector<const Policy*> narrow_offers_;
  std::vector<const Policy*> wide_offers_;
  std::map<std::string, Service> services_;
  std::map<std::string, std::pair<Host, DraftItem>> tunnels_;
  std::map<std::string, std::size_t> wide_presets_;
  std::size_t name_bytes_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace egret::policy
