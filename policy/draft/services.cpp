#include "policy/draft/services.h"

#include <algorithm>

#include "base/text.h"
#include "config/secret_shapes.h"
#include "policy/deep/conditions.h"
#include "policy/deep/git.h"
#include "policy/deep/model.h"
#include "policy/deep/places.h"
#include "policy/draft/shape.h"
#include "policy/shared_hosts.h"

namespace egret::policy {
namespace {

bool needs_no_name(const Act& act) {
  return act.comes_with_endpoint() || (act.kind == Act::Kind::lfs_upload && act.name.empty());
}

// Whether a list can name this act and no other.
bool is_nameable(const Act& act) {
  constexpr std::size_t longest = 512;
  if (needs_no_name(act)) return true;
  const std::string& name = act.name;
  const bool is_resource = act.kind == Act::Kind::resource;
  if (act.kind == Act::Kind::extension || name.empty() || name.size() > longest ||
      trim(name) != name || printable(name) != name || contains(name, "*") ||
      (is_resource ? may_climb(name) : contains(name, ",")) || config::kind_of_secret(name)) {
    return false;
  }
  if (act.subject() == Subject::git) {
    return name.starts_with("refs/") && !name.ends_with('/') && !contains(name, "//") &&
           name.find_first_of(" ~^:?[\\") == std::string::npos;
  }
  if (act.kind == Act::Kind::provider_tool)
    return std::ranges::count(provider_tool_names, name) > 0;
  return act.kind != Act::Kind::model || !name.starts_with("models/");
}

// Nothing says what a tool does, and a provider's own reach past every rule.
bool is_for_review(Act::Kind kind) {
  return kind == Act::Kind::push || kind == Act::Kind::delete_ref ||
         kind == Act::Kind::lfs_upload || kind == Act::Kind::mutation || kind == Act::Kind::tool ||
         kind == Act::Kind::provider_tool;
}

// Several refs in one folder, as in agent/1 to agent/3, become `agent/*`. No such pattern is made
// for all branches or all tags.
std::vector<std::string> ref_patterns(const std::set<std::string>& refs) {
  constexpr std::size_t crowd = 3;
  constexpr std::string_view branches = "refs/heads/";
  const auto folder_of = [](const std::string& ref) { return ref.substr(0, ref.rfind('/') + 1); };
  std::map<std::string, std::size_t> sizes;
  for (const std::string& ref : refs) ++sizes[folder_of(ref)];
  std::set<std::string> patterns;
  for (const std::string& ref : refs) {
    const std::string folder = folder_of(ref);
    const bool is_merged = sizes[folder] >= crowd && std::ranges::count(folder, '/') > 2;
    const std::string pattern = is_merged ? folder + "*" : ref;
    const bool is_branch =
        pattern.starts_with(branches) && !pattern.starts_with("refs/heads/refs/");
    patterns.insert(pattern.substr(is_branch ? branches.size() : 0));
  }
  return {patterns.begin(), patterns.end()};
}

bool opens_every_account(const Policy& offer) {
  const Preset& preset = offer.presets.front();
  return !preset.takes_mirrors() && std::ranges::any_of(preset.rules, [](const Rule& rule) {
    return rule.host().exact() && has_accounts_in_paths(*rule.host().exact());
  });
}

bool has_act_of(const LoggedCall& call, Subject subject) {
  return std::ranges::count(call.acts, subject, &Act::subject) > 0;
}

}  // namespace

bool is_unread_push(const LoggedCall& call) {
  return call.acts.empty() && call.carriage == Carriage::http && !is_read_method(call.method) &&
         git_service_of(call.query()) == GitService::receive_pack;
}

bool only_counts_tokens(const LoggedCall& call) { return to_lower(call.path).ends_with("tokens"); }

Services::Services(std::span<const Policy> offers) {
  for (const Policy& offer : offers)
    (opens_every_account(offer) ? wide_offers_ : narrow_offers_).push_back(&offer);
}

void Services::add(const WantedCall& wanted) {
  const LoggedCall& call = wanted.call;
  if (call.carriage != Carriage::http) return add_tunnel(wanted);
  if (!std::ranges::all_of(call.acts, is_nameable)) return;
  for (const Policy* offer : wide_offers_) {
    if (offer->allow.match(call.query()) != nullptr) ++wide_presets_[offer->presets.front().name];
  }
  Service* service = service_for(wanted);
  if (service == nullptr) return;
  bool writes = false;
  for (const Act& act : call.acts) {
    writes = writes || is_for_review(act.kind);
    if (needs_no_name(act)) continue;
    if (name_bytes_ > max_name_bytes) return static_cast<void>(has_overflowed_ = true);
    const Act::Kind kind = act.kind == Act::Kind::lfs_upload ? Act::Kind::push : act.kind;
    if (service->names[kind].insert(act.name).second) name_bytes_ += act.name.size() + 8;
  }
  (writes ? service->writes : service->reads).add({1, wanted.was_denied});
}

Services::Service* Services::service_named(const std::string& key) {
  if (services_.size() < max_services || services_.contains(key)) return &services_[key];
  has_overflowed_ = true;
  return nullptr;
}

Services::Service* Services::service_for(const WantedCall& wanted) {
  const LoggedCall& call = wanted.call;
  if (call.local_server) return local_server_for(*call.local_server);
  for (const Subject subject : {Subject::mcp, Subject::graphql}) {
    if (has_act_of(call, subject)) return endpoint_for(subject, call.path, call);
  }
  const bool calls_model =
      has_act_of(call, Subject::model) || has_act_of(call, Subject::provider_tool);
  if (const auto repository = repository_in(call.path); repository && !calls_model)
    return endpoint_for(Subject::git, *repository, call);
  if (has_act_of(call, Subject::git)) return nullptr;
  if (Service* preset = preset_for(wanted)) return preset;
  return calls_model ? model_route_for(call) : nullptr;
}

Services::Service* Services::endpoint_for(Subject subject, std::string_view path,
                                          const LoggedCall& call) {
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::string key = fmt::format("2 {} {}{}", key_of(subject), call.destination.url(), path);
  if (const auto known = services_.find(key); known != services_.end())
    return known->second.places.match(call.query()) != nullptr ? &known->second : nullptr;

  const auto origin = literal_origin(call.destination);
  const auto literal = literal_path({"POST", call.destination, path});
  if (!origin || !literal || config::kind_of_unmistakable_secret(*literal)) return nullptr;
  const std::string target = rule_target(*origin, *literal);
  const auto places = Places::of(subject, target, Effect::grant);
  if (!places) return nullptr;
  Service made{.host = call.destination.host, .is_in_use = true};
  made.head.add_value(key_of(subject), target);
  for (const Rule& place : places->exact) made.places.add(place);
  Service* service = made.places.match(call.query()) != nullptr ? service_named(key) : nullptr;
  if (service != nullptr) *service = std::move(made);
  return service;
}

Services::Service* Services::preset_for(const WantedCall& wanted) {
  const LoggedCall& call = wanted.call;
  // Mirrors of several registries may share a host.
  const Policy* best = nullptr;
  std::pair<bool, std::size_t> best_fit;
  for (const Policy* offer : narrow_offers_) {
    const Rule* rule = offer->allow.match(call.query());
    if (rule == nullptr) continue;
    const std::pair fit(rule->preset() == wanted.preset, rule->text().size());
    if (best != nullptr && fit <= best_fit) continue;
    best = offer;
    best_fit = fit;
  }
  if (best == nullptr) return nullptr;
  const Preset& preset = best->presets.front();
  if (preset.takes_mirrors() && !call.acts.empty()) return nullptr;
  Service* service = service_named("0 " + preset.name);
  if (service == nullptr) return nullptr;
  if (std::exchange(service->offer, best) == nullptr)
    service->head.add_value("preset", preset.name);
  // A list of a provider's models is no cause to allow calling them.
  const bool sends = !is_read_method(call.method);
  service->is_in_use = service->is_in_use || preset.takes_mirrors() || sends;
  if (sends && !has_act_of(call, Subject::model) && !only_counts_tokens(call))
    service->has_unread_model = true;
  return service;
}

Services::Service* Services::model_route_for(const LoggedCall& call) {
  const std::string key = fmt::format("1 {}{} {}", call.destination.url(), call.path, call.method);
  if (const auto known = services_.find(key); known != services_.end()) return &known->second;
  const auto origin = literal_origin(call.destination);
  const auto literal = literal_path(call.query());
  if (!origin || !literal || config::kind_of_unmistakable_secret(*literal)) return nullptr;
  Service* service = service_named(key);
  if (service == nullptr) return nullptr;
  *service = {.host = call.destination.host, .is_in_use = true};
  service->head.needs_review = true;  // No preset says that a model is what answers there.
  service->head.add_value("host", *origin);
  service->head.add_list("methods", {call.method});
  service->head.add_list("paths", {*literal});
  return service;
}

Services::Service* Services::local_server_for(const std::string& name) {
  if (!is_nameable({Act::Kind::tool, name}) || contains(name, " ")) return nullptr;
  Service* service = service_named("3 " + name);
  if (service != nullptr && !std::exchange(service->is_in_use, true))
    service->head.add_value("mcp", "stdio/" + name);
  return service;
}

void Services::add_tunnel(const WantedCall& wanted) {
  const LoggedCall& call = wanted.call;
  // The host's own ports are opened by `sandbox.host_ports`.
  if (call.destination.host.is_loopback() || !literal_origin(call.destination)) return;
  const std::string place =
      fmt::format("{}:{}", call.destination.host.in_url(), call.destination.port);
  if (tunnels_.size() == max_services && !tunnels_.contains(place))
    return static_cast<void>(has_overflowed_ = true);
  auto& [host, item] = tunnels_[place];
  if (item.lines.empty()) item.add_value(name_of(call.carriage), place);
  host = call.destination.host;
  item.needs_review = true;
  item.support.add({1, wanted.was_denied});
}

bool Services::is_tunnelled(const Host& host) const {
  const std::string start = host.in_url() + ":";
  const auto next = tunnels_.lower_bound(start);
  return next != tunnels_.end() && next->first.starts_with(start);
}

std::vector<DraftItem> Services::items() const {
  std::vector<DraftItem> items;
  for (const auto& [key, service] : services_) {
    const auto is_in_the_way = [offer = service.offer](const auto& tunnel) {
      return offer != nullptr && offer->allow.names(tunnel.second.first);
    };
    if (!service.is_in_use || is_tunnelled(service.host) ||
        std::ranges::any_of(tunnels_, is_in_the_way)) {
      continue;
    }
    // Two items, so that the one for review can be removed alone.
    DraftItem reads{service.head.lines, service.head.needs_review, service.reads};
    DraftItem writes{service.head.lines, true, service.writes};
    for (const auto& [kind, names] : service.names) {
      if (kind == Act::Kind::model && service.has_unread_model) continue;
      (is_for_review(kind) ? writes : reads)
          .add_list(key_of(kind), Act{kind}.subject() == Subject::git
                                      ? ref_patterns(names)
                                      : std::vector(names.begin(), names.end()));
    }
    const std::size_t bare = service.head.lines.size();
    const bool has_writes = writes.lines.size() > bare;
    const bool adds_nothing =
        has_writes && reads.lines.size() == bare && !service.head.lines.front().starts_with("git:");
    if (service.has_unread_model && service.names.contains(Act::Kind::model))
      reads.lines.emplace_back("# No `models`, since the log lacks the model of one call.");
    if (!adds_nothing) items.push_back(std::move(reads));
    if (has_writes) items.push_back(std::move(writes));
  }
  for (const auto& tunnel : tunnels_) items.push_back(tunnel.second.second);
  return items;
}

}  // namespace egret::policy
