#include "fleet/settings.h"

#include "base/duration.h"
#include "base/text.h"
#include "control/alerts/settings.h"
#include "vault/sources.h"

namespace egret::fleet {
namespace {

constexpr std::chrono::seconds least_silence{3};
constexpr std::chrono::hours most_silence{24};

constexpr std::string_view postgres_advice =
    "write env:NAME, file:PATH or vault:NAME, or a postgresql:// URL with no password";

Status read_postgres(const config::Node& node, Settings& settings) {
  EGRET_ASSIGN(const std::string text,
               node.is_scalar() ? node.text() : node.error(postgres_advice));
  if (!text.starts_with("postgres://") && !text.starts_with("postgresql://")) {
    EGRET_ASSIGN(settings.source, control::read_secret_place(node, postgres_advice));
    return {};
  }
  const auto login_end = text.rfind('@');
  const bool has_password =
      login_end != std::string::npos && text.find(':', text.find("//")) < login_end;
  if (has_password || contains(to_lower(text), "password=")) {
    return node.error(
        "the agent can read the policy, so keep a URL with a password in env:NAME, file:PATH or "
        "vault:NAME");
  }
  settings.typed = text;
  return {};
}

}  // namespace

Result<std::optional<Settings>> Settings::read(const config::Node& node) {
  if (node.is_blank()) return std::nullopt;
  EGRET_TRY(node.expect_keys({"postgres", "key_file", "max_silence"}));
  if (!node["postgres"].present())
    return node.error(R"(a fleet needs its database, as in {postgres: "env:DATABASE_URL"})");
  Settings settings;
  EGRET_TRY(read_postgres(node["postgres"], settings));
  if (node["key_file"].present()) {
    EGRET_ASSIGN(settings.key_file, node["key_file"].path());
  }
  if (const config::Node silence = node["max_silence"]; silence.present()) {
    EGRET_ASSIGN(const std::string text, silence.text());
    const auto length = parse_duration(text);
    if (!length) return silence.error(length.error().message);
    if (*length < least_silence || *length > most_silence)
      return silence.error("max_silence is from 3s to 24h");
    settings.max_silence = *length;
  }
  return std::optional(std::move(settings));
}

Result<Secret> Settings::address(vault::Sources& sources) const {
  if (!source) return Secret(typed);
  auto found = sources.read_own(*source, {}, nullptr);
  if (!found) return error("fleet.postgres: {}", found.error().message);
  return found;
}

std::string Settings::outline() const {
  return fmt::format("{}\n{}\n{}", source ? source->source.text() + source->name : typed,
                     key_file.value_or("").native(), max_silence.count());
}

}  // namespace egret::fleet
