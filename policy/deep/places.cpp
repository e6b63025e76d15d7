#include "policy/deep/places.h"

#include <array>

#include "base/text.h"

namespace egret::policy {
namespace {

constexpr std::string_view local_target = "stdio";

struct GitRoute {
  std::string_view methods;
  std::string_view path;
};

constexpr std::array<GitRoute, 5> git_routes{{{"GET", "/info/refs"},
                                              {"POST", "/git-upload-pack"},
                                              {"POST", "/git-receive-pack"},
                                              {"GET,POST,PUT", "/info/lfs/**"},
                                              {"GET,POST,PUT", "/gitlab-lfs/**"}}};

// With its scheme, so that the rule means the same whatever its effect.
std::string origin_of(const Rule& rule) {
  const Scheme scheme = rule.scheme().value_or(Scheme::https);
  const bool names_port = rule.port() && *rule.port() != default_port(scheme);
  return fmt::format("{}://{}{}", name_of(scheme), rule.host().text(),
                     names_port ? fmt::format(":{}", *rule.port()) : "");
}

Status add_place(std::vector<Rule>& rules, std::string_view methods, const Rule& at,
                 const std::string& path, Effect effect) {
  const std::string text =
      fmt::format("{} {}{}", methods, origin_of(at), path == "/" ? "//" : path);
  EGRET_ASSIGN(Rule rule, Rule::parse(text, effect));
  rules.push_back(std::move(rule));
  return {};
}

Status add_repository(Places& places, const Rule& at, std::string_view path, Effect effect) {
  if (path.ends_with(".git")) path.remove_suffix(std::string_view(".git").size());
  const std::string repository(path.empty() ? "/**" : path);
  for (const std::string_view suffix : {"", ".git"}) {
    for (const GitRoute& route : git_routes) {
      const std::string whole = fmt::format("{}{}{}", repository, suffix, route.path);
      EGRET_TRY(add_place(places.exact, route.methods, at, whole, Effect::grant));
      EGRET_TRY(add_place(places.broad, "", at, whole, Effect::restrict));
    }
    // Many servers also give a repository away as plain files: git's dumb protocol.
    if (effect == Effect::restrict) {
      const std::string folder = repository + std::string(suffix);
      EGRET_TRY(add_place(places.broad, "GET,HEAD", at, folder + "/HEAD", effect));
      EGRET_TRY(add_place(places.broad, "GET,HEAD", at, folder + "/objects/**", effect));
    }
    if (repository.ends_with('*')) break;
  }
  return {};
}

// Routers commonly serve what lies below a path, or adds a format to it, as the path itself.
Status add_endpoint(Places& places, const Rule& at, const std::string& path,
                    std::string_view methods) {
  if (at.path().any()) {
    EGRET_TRY(add_place(places.exact, methods, at, "", Effect::grant));
    return add_place(places.broad, "", at, "", Effect::restrict);
  }
  if (!path.empty()) EGRET_TRY(add_place(places.exact, methods, at, path, Effect::grant));
  EGRET_TRY(add_place(places.exact, methods, at, path + "/", Effect::grant));
  EGRET_TRY(add_place(places.broad, "", at, path.empty() ? "/" : path + "/**", Effect::restrict));
  if (path.empty() || path.ends_with('*')) return {};
  return add_place(places.broad, "", at, path + ".*", Effect::restrict);
}

Result<Places> local_places(std::string_view name, Effect effect) {
  if (name.empty() || contains(name, " ") || printable(name) != name)
    return error("write stdio for every local server, or stdio/NAME, with no space in the name");
  // No request is matched against this rule. It only bears the text and the position.
  EGRET_ASSIGN(Rule label, Rule::parse("stdio.invalid", effect));
  return Places{
      name == "*" ? "stdio" : fmt::format("stdio/{}", name), std::string(name), {label}, {label}};
}

}  // namespace

Result<Places> Places::of(Subject endpoint, std::string_view target, Effect effect) {
  target = trim(target);
  if (endpoint == Subject::mcp && iequals(target.substr(0, target.find('/')), local_target)) {
    return local_places(
        target.size() == local_target.size() ? "*" : target.substr(local_target.size() + 1),
        effect);
  }
  if (target.starts_with("git@") || istarts_with(target, "ssh://"))
    return error("egret cannot see into SSH; write the HTTPS form, like github.com/acme/app");
  EGRET_ASSIGN(const Rule at, Rule::parse(target, effect));
  if (at.carriage() != Carriage::http || !at.methods().any())
    return error("`{}` takes a host and a path alone, with no method", key_of(endpoint));

  std::string path = at.path().text();
  while (path.ends_with('/')) path.pop_back();
  Places places{.text = at.text()};
  if (endpoint == Subject::git) {
    EGRET_TRY(add_repository(places, at, path, effect));
  } else {
    EGRET_TRY(add_endpoint(places, at, path,
                           endpoint == Subject::mcp ? "GET,POST,DELETE" : "GET,POST,OPTIONS"));
  }
  return places;
}

Rule broadened(const Rule& rule) {
  const std::string& path = rule.path().text();
  auto broad = Rule::parse(origin_of(rule) + (path == "/" ? "//" : path), Effect::restrict);
  return broad ? *broad : rule;  // Only a rule at the limit of length fails.
}

std::optional<std::string_view> repository_in(std::string_view path) {
  for (const GitRoute& route : git_routes) {
    const std::string_view mark = route.path.substr(0, route.path.find('*'));
    const auto at =
        mark == route.path && !path.ends_with(mark) ? std::string_view::npos : path.rfind(mark);
    if (at == std::string_view::npos || at == 0) continue;
    path = path.substr(0, at);
    if (path.ends_with(".git")) path = path.substr(0, path.rfind('.'));
    // In a rule, what is left of `/.git.git` or `//` would mean every repository of the host.
    if (path.empty() || path.ends_with('/') || path.ends_with(".git")) break;
    return path;
  }
  return std::nullopt;
}

}  // namespace egret::policy
