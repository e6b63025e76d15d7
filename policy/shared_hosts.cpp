#include "policy/shared_hosts.h"

#include <libpsl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace egret::policy {
namespace {

// The public suffix list lacks these, or has only some of what is below them.
constexpr auto cloud_domains = std::to_array<std::string_view>(
    {"amazonaws.com", "amazonaws.com.cn", "on.aws", "googleapis.com", "googleusercontent.com",
     "windows.net", "azure.com", "azure.net", "aliyuncs.com", "myqcloud.com", "oraclecloud.com",
     "digitaloceanspaces.com", "linodeobjects.com", "backblazeb2.com", "wasabisys.com"});

// Each name directly below one of these is a customer's.
constexpr auto tenant_domains = std::to_array<std::string_view>({"cloudflarestorage.com",
                                                                 "r2.cloudflarestorage.com",
                                                                 "trycloudflare.com",
                                                                 "azurecr.io",
                                                                 "atlassian.net",
                                                                 "slack.com",
                                                                 "sharepoint.com",
                                                                 "zendesk.com",
                                                                 "sentry.io",
                                                                 "jfrog.io",
                                                                 "ingest.sentry.io",
                                                                 "supabase.co",
                                                                 "firebaseio.com",
                                                                 "wordpress.com",
                                                                 "okta.com",
                                                                 "auth0.com",
                                                                 "ngrok.io",
                                                                 "ngrok.app",
                                                                 "ngrok-free.app",
                                                                 "ngrok-free.dev",
                                                                 "pipedream.net",
                                                                 "hf.space",
                                                                 "m.pipedream.net",
                                                                 "modal.run",
                                                                 "run.app",
                                                                 "webhook.site",
                                                                 "requestcatcher.com",
                                                                 "loca.lt"});

struct SharedSite {
  std::string_view host;
  std::string_view accounts;  // Starts of paths, between spaces. The last `*` is an account.
  bool needs_key = false;     // A write goes nowhere without one.
  bool has_projects = false;  // The segment after an account is one of its projects.
  std::string_view store;     // If set, the one path at which a write is kept.
};

constexpr std::string_view no_store = "none";

constexpr auto shared_sites = std::to_array<SharedSite>({
    {"github.com", "/*", true, true},
    {"api.github.com", "/repos/* /orgs/* /users/*", true, true},
    {"uploads.github.com", "/repos/*", true, true},
    {"gist.github.com", "/*", true, true},
    {"codeload.github.com", "/*", true, true, no_store},
    {"raw.githubusercontent.com", "/*", true, true, no_store},
    {"gist.githubusercontent.com", "/*", true, true, no_store},
    {"gitlab.com", "/api/v4/projects/* /api/v4/groups/* /*", true, true},
    {"bitbucket.org", "/*", true, true},
    {"api.bitbucket.org", "/2.0/repositories/*", true, true},
    {"codeberg.org", "/api/v1/repos/* /*", true, true},
    {"dev.azure.com", "/*", true, true},
    {"huggingface.co",
     "/api/models/* /api/datasets/* /api/spaces/* /api/resolve-cache/*/* /datasets/* /spaces/* /*",
     true, true},
    {"registry-1.docker.io", "/v2/*", true, true},
    {"ghcr.io", "/v2/*", true, true},
    {"quay.io", "/v2/*", true, true},
    {"upload.pypi.org", "", true},
    {"crates.io", "", true},
    {"rubygems.org", "", true},
    {"slack.com", "", true},
    {"api.notion.com", "", true},
    {"api.linear.app", "", true},
    {"api.airtable.com", "/v0/*", true},
    {"*.dropboxapi.com", "", true},
    {"graph.microsoft.com", "", true},
    {"www.googleapis.com", "", true},
    {"sheets.googleapis.com", "/v4/spreadsheets/*", true},
    {"gmail.googleapis.com", "", true},
    {"api.anthropic.com", "", true, false, "/v1/files"},
    {"api.openai.com", "", true, false, "/v1/files"},

    {"s3.amazonaws.com", "/*"},
    {"s3.*.amazonaws.com", "/*"},
    {"s3.dualstack.*.amazonaws.com", "/*"},
    {"storage.googleapis.com", "/*/storage/v1/b/* /storage/v1/b/* /*"},
    {"firebasestorage.googleapis.com", "/v0/b/*"},
    {"hooks.slack.com", "/services/* /triggers/* /workflows/*"},
    {"discord.com", "/api/webhooks/* /api/*/webhooks/*"},
    {"api.telegram.org", "/*"},
    {"hooks.zapier.com", "/hooks/catch/*"},
    {"script.google.com", "/macros/s/*"},
    {"docs.google.com", "/forms/d/e/*"},
    {"ntfy.sh", "/*"},
    {"webhook.site", "/*"},
    {"pastebin.com"},
    {"paste.rs"},
    {"paste.ee"},
    {"dpaste.com"},
    {"dpaste.org"},
    {"hastebin.com"},
    {"rentry.co"},
    {"0x0.st"},
    {"transfer.sh"},
    {"file.io"},
    {"catbox.moe"},
});

const std::vector<HostPattern>& shared_site_patterns() {
  static const auto patterns = [] {
    std::vector<HostPattern> all;
    all.reserve(shared_sites.size());
    for (const SharedSite& site : shared_sites) all.push_back(*HostPattern::parse(site.host));
    return all;
  }();
  return patterns;
}

const SharedSite* shared_site_at(const Host& host) {
  const auto& patterns = shared_site_patterns();
  const auto found =
      std::ranges::find_if(patterns, [&host](const auto& one) { return one.matches(host); });
  return found != patterns.end()
             ? &shared_sites.at(static_cast<std::size_t>(found - patterns.begin()))
             : nullptr;
}

// Which of the segments names an account.
std::optional<std::size_t> account_among(const SharedSite& site,
                                         std::span<const std::string_view> segments) {
  if (site.accounts.empty()) return std::nullopt;
  for (const std::string_view start : split(site.accounts, ' ')) {
    const auto wanted = split(start.substr(1), '/');
    const auto fits = [](auto one, auto segment) { return one == "*" || iequals(one, segment); };
    if (wanted.size() <= segments.size() &&
        std::ranges::equal(wanted, segments.first(wanted.size()), fits) &&
        !iequals(segments[wanted.size() - 1], "api")) {
      return wanted.size() - 1;
    }
  }
  return std::nullopt;
}

Recipients recipients_at(const SharedSite& site, const PathPattern& path) {
  if (!site.store.empty() && (site.store == no_store || !path.matches(site.store, Effect::grant)))
    return Recipients::named;
  const Recipients unsaid = site.needs_key ? Recipients::key_owner : Recipients::anyone;
  if (path.any()) return unsaid;
  const auto segments = split(std::string_view(path.text()).substr(1), '/');
  const auto at = account_among(site, segments);
  if (!at || segments[*at].empty()) return unsaid;
  if (segments[*at] == "**" && *at + 1 == segments.size()) return unsaid;
  return contains(segments[*at], "*") ? Recipients::anyone : Recipients::named;
}

}  // namespace

bool is_shared_domain(std::string_view domain) {
  const auto is_public = [](const std::string& name) {
    return psl_is_public_suffix2(psl_builtin(), name.c_str(),
                                 PSL_TYPE_ANY | PSL_TYPE_NO_STAR_RULE) != 0;
  };
  const std::string name(domain);
  const auto holds_it = [&name](std::string_view cloud) {
    return ("." + name).ends_with(fmt::format(".{}", cloud));
  };
  return is_public(name) || is_public("any." + name) ||
         std::ranges::any_of(cloud_domains, holds_it) ||
         std::ranges::count(tenant_domains, domain) > 0;
}

bool has_accounts_in_paths(const Host& host) {
  const SharedSite* site = shared_site_at(host);
  return site != nullptr && !site->accounts.empty();
}

std::size_t owner_segments(const Host& host, std::span<const std::string_view> segments) {
  const SharedSite* site = shared_site_at(host);
  if (site == nullptr || site->accounts.empty()) return 0;
  const auto at = account_among(*site, segments);
  // A path of a form that is not known may have its account anywhere.
  if (!at) return segments.size();
  return *at + (site->has_projects ? 2 : 1);
}

Recipients recipients_of(const Rule& rule) {
  Recipients widest = Recipients::named;
  for (std::size_t i = 0; i < shared_sites.size(); ++i) {
    if (shared_site_patterns()[i].overlaps(rule.host()))
      widest = std::max(widest, recipients_at(shared_sites.at(i), rule.path()));
  }
  return widest;
}

}  // namespace egret::policy
