#include "control/alerts/settings.h"

#include <algorithm>

#include "base/text.h"
#include "vault/name.h"

namespace egret::control {
namespace {

using NewsKind = proxy::News::Kind;
using AlertEntry = AlertSettings::Entry;

constexpr std::size_t max_alerts = 16;
constexpr std::size_t max_topic_length = 64;  // ntfy's own limit.

// Whoever reads a prompt can answer it, so a prompt is a secret too.
Result<Outlet> outlet_at(std::string_view url, const AlertEntry& entry, bool carries_prompts) {
  const auto parse = entry.token || carries_prompts ? vault::Url::parse : vault::Url::parse_any;
  EGRET_ASSIGN(vault::Url place, parse(url));
  Outlet outlet{.is_ntfy = entry.is_ntfy, .url = std::move(place), .events = entry.events};
  if (!entry.is_ntfy) return outlet;

  std::string& target = outlet.url.target;
  if (target.size() > 1 && target.ends_with('/')) target.pop_back();
  outlet.topic = target.substr(target.rfind('/') + 1);
  target.resize(target.size() - outlet.topic.size());
  const auto fits = [](char c) { return is_alnum(c) || c == '-' || c == '_'; };
  const std::string longest = carries_prompts ? outlet.reply_topic() : outlet.topic;
  if (outlet.topic.empty() || longest.size() > max_topic_length || contains(target, "?") ||
      !std::ranges::all_of(outlet.topic, fits)) {
    return error(
        "an ntfy URL ends in its topic, of up to {} letters, digits, dashes and underscores",
        max_topic_length - (longest.size() - outlet.topic.size()));
  }
  return outlet;
}

Status read_address(const config::Node& url, const config::Node& token, bool carries_prompts,
                    AlertEntry& entry) {
  entry.position = url.position();
  if (!token.is_blank()) {
    EGRET_ASSIGN(entry.token,
                 read_secret_place(token,
                                   "the agent can read the policy, so name the token's place: "
                                   "vault:NAME, env:NAME or file:PATH"));
  }
  const auto text = url.is_scalar() ? url.text() : std::string();
  if (!text || !contains(*text, "://")) {
    EGRET_ASSIGN(entry.url, read_secret_place(url,
                                              "write an https:// URL, or its place: vault:NAME, "
                                              "env:NAME or file:PATH"));
    return {};
  }
  entry.typed_url = trim(*text);
  const auto outlet = outlet_at(entry.typed_url, entry, carries_prompts);
  return outlet ? Status() : url.error(outlet.error().message);
}

Result<NewsKinds> read_events(const config::Node& node) {
  const NewsKinds usual{NewsKind::finding, NewsKind::budget, NewsKind::limit, NewsKind::approval};
  if (node.is_blank()) return usual;
  EGRET_ASSIGN(const auto items, node.items());
  if (items.empty())
    return node.error("this alert would never be sent; name an event, or remove it");
  NewsKinds events;
  for (const config::Node& item : items) {
    EGRET_ASSIGN(const auto name,
                 item.one_of({"denial", "finding", "budget", "limit", "approval"}));
    const auto kind = std::ranges::find(usual, name, [](NewsKind one) { return name_of(one); });
    events.insert(kind != usual.end() ? *kind : NewsKind::denial);
  }
  return events;
}

Result<AlertEntry> read_alert(const config::Node& node) {
  constexpr std::string_view form = "an alert has one of `webhook: URL` and `ntfy: URL`";
  if (!node.is_map()) return node.error(form);
  EGRET_TRY(node.expect_keys({"webhook", "ntfy", "token", "events"}));
  AlertEntry entry{.is_ntfy = node["ntfy"].present()};
  if (entry.is_ntfy == node["webhook"].present()) return node.error(form);
  EGRET_TRY(read_address(node[entry.is_ntfy ? "ntfy" : "webhook"], node["token"], false, entry));
  EGRET_ASSIGN(entry.events, read_events(node["events"]));
  return entry;
}

Result<AlertEntry> read_phone(const config::Node& node) {
  AlertEntry entry{.is_ntfy = true};
  if (node.is_map()) EGRET_TRY(node.expect_keys({"url", "token"}));
  EGRET_TRY(node.is_map() ? read_address(node["url"], node["token"], true, entry)
                          : read_address(node, {}, true, entry));
  return entry;
}

Result<Outlet> open_outlet(const AlertEntry& entry, bool carries_prompts,
                           const AlertSettings::Fetch& fetch) {
  const auto open = [&]() -> Result<Outlet> {
    EGRET_ASSIGN(const Secret url, entry.url ? fetch(*entry.url) : Secret(entry.typed_url));
    EGRET_ASSIGN(Outlet outlet, outlet_at(url.reveal(), entry, carries_prompts));
    if (!entry.token) return outlet;
    EGRET_ASSIGN(Secret token, fetch(*entry.token));
    if (std::ranges::any_of(token.reveal(), is_control)) return error("the token is not one line");
    outlet.token = std::make_shared<const Secret>(std::move(token));
    return outlet;
  };
  auto outlet = open();
  if (!outlet) return error("{}: {}", entry.position, outlet.error().message);
  return outlet;
}

}  // namespace

Result<vault::CredentialSpec> read_secret_place(const config::Node& node, std::string_view flaw) {
  EGRET_ASSIGN(const std::string text, node.is_scalar() ? node.text() : node.error(flaw));
  vault::CredentialSpec spec;
  if (istarts_with(text, "vault:")) {
    spec.name = trim(std::string_view(text).substr(text.find(':') + 1));
    if (const Status valid = vault::check_name(spec.name); !valid)
      return node.error("vault: takes the name of an entry; " + valid.error().message);
    spec.source = {vault::Source::Kind::vault, spec.name};
    return spec;
  }
  if (!istarts_with(text, "env:") && !istarts_with(text, "file:")) return node.error(flaw);
  EGRET_ASSIGN(spec.source, vault::Source::read(node, ""));
  spec.name = printable(Path(spec.source.name).filename().native());
  return spec;
}

bool Outlets::wants_traffic() const {
  return std::ranges::any_of(alerts, [](const Outlet& outlet) {
    return outlet.events.contains(NewsKind::denial) || outlet.events.contains(NewsKind::finding);
  });
}

Result<AlertSettings> AlertSettings::read(const config::Node& root) {
  AlertSettings settings;
  const config::Node approval = root["approval"];
  EGRET_TRY(approval.expect_keys({"timeout", "ntfy", "desktop"}));
  if (!approval["desktop"].is_blank()) {
    EGRET_ASSIGN(settings.desktop, approval["desktop"].boolean());
  }
  if (!approval["ntfy"].is_blank()) {
    EGRET_ASSIGN(settings.phone, read_phone(approval["ntfy"]));
  }
  if (root["alerts"].is_blank()) return settings;
  EGRET_ASSIGN(const auto items, root["alerts"].items());
  if (items.size() > max_alerts)
    return root["alerts"].error(fmt::format("there can be {} alerts at most", max_alerts));
  for (const config::Node& item : items) {
    EGRET_ASSIGN(settings.alerts.emplace_back(), read_alert(item));
  }
  return settings;
}

std::vector<vault::CredentialSpec> AlertSettings::secrets() const {
  std::vector<vault::CredentialSpec> all;
  const auto add = [&all](const Entry& entry) {
    if (entry.url) all.push_back(*entry.url);
    if (entry.token) all.push_back(*entry.token);
  };
  std::ranges::for_each(alerts, add);
  if (phone) add(*phone);
  return all;
}

std::vector<std::string> AlertSettings::warnings() const {
  if (!phone || phone->url) return {};
  return {fmt::format(
      "{}: the agent can read this topic's name, and whoever it tells could approve its requests; "
      "store the URL with `egret vault add NTFY_URL`, and write vault:NTFY_URL here",
      phone->position)};
}

std::optional<Destination> AlertSettings::typed_approval_server() const {
  if (!phone || phone->url) return std::nullopt;
  return vault::Url::parse(phone->typed_url)->destination;
}

Result<Outlets> AlertSettings::open(const Fetch& fetch) const {
  Outlets outlets{.desktop = desktop};
  for (const Entry& entry : alerts) {
    EGRET_ASSIGN(Outlet outlet, open_outlet(entry, false, fetch));
    outlets.alerts.push_back(std::move(outlet));
  }
  if (phone) {
    EGRET_ASSIGN(outlets.phone, open_outlet(*phone, true, fetch));
  }
  return outlets;
}

}  // namespace egret::control
