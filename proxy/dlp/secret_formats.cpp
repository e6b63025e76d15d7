#include "proxy/dlp/secret_formats.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/byte_class.h"
#include "base/crypto.h"
#include "base/text.h"
#include "proxy/dlp/matcher.h"
#include "proxy/dlp/private_key.h"

namespace egret::proxy {
namespace {

namespace letters {
constexpr ByteClass hex([](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); });
constexpr ByteClass base32([](char c) { return is_upper(c) || (c >= '2' && c <= '7'); });
constexpr ByteClass base62(is_alnum);
constexpr ByteClass url([](char c) { return is_alnum(c) || c == '-' || c == '_'; });
constexpr ByteClass dotted([](char c) { return url.has(c) || c == '.'; });
constexpr ByteClass path([](char c) { return is_alnum(c) || c == '/'; });
}  // namespace letters

struct TokenFormat {
  std::string_view kind;
  std::string_view prefixes;  // With spaces between them.
  const ByteClass* letters;   // Of what follows the prefix,
  std::size_t shortest;       // and its length.
  std::size_t longest;
  bool has_checksum = false;
};

constexpr auto token_formats = std::to_array<TokenFormat>({
    {"age_key", "AGE-SECRET-KEY-1", &letters::base62, 58, 58},
    {"anthropic_key", "sk-ant-", &letters::url, 32, 200},
    {"atlassian_token", "ATATT3", &letters::url, 100, 300},
    {"aws_access_key", "AKIA ASIA", &letters::base32, 16, 16},
    {"databricks_token", "dapi", &letters::hex, 32, 32},
    {"digitalocean_token", "dop_v1_ doo_v1_ dor_v1_", &letters::hex, 64, 64},
    {"docker_token", "dckr_pat_ dckr_oat_", &letters::url, 27, 64},
    {"doppler_token", "dp.pt. dp.ct. dp.sa.", &letters::base62, 40, 44},
    {"figma_token", "figd_", &letters::url, 40, 64},
    {"github_token", "ghp_ gho_ ghu_ ghs_ ghr_", &letters::base62, 36, 36, true},
    {"github_token", "github_pat_", &letters::url, 82, 82},
    {"gitlab_token", "glpat- gldt- glrt- glptt- gloas-", &letters::dotted, 20, 300},
    {"google_api_key", "AIza", &letters::url, 35, 35},
    {"google_client_secret", "GOCSPX-", &letters::url, 28, 28},
    {"google_token", "ya29.", &letters::dotted, 40, 1000},
    {"grafana_token", "glsa_", &letters::url, 41, 41},
    {"groq_key", "gsk_", &letters::base62, 52, 52},
    {"hashicorp_token", "hvs. hvb.", &letters::url, 24, 300},
    {"huggingface_token", "hf_", &letters::base62, 34, 34},
    {"linear_key", "lin_api_", &letters::base62, 40, 40},
    {"netlify_token", "nfp_", &letters::base62, 36, 36},
    {"notion_token", "ntn_", &letters::base62, 46, 46},
    {"npm_token", "npm_", &letters::base62, 36, 36, true},
    {"nvidia_key", "nvapi-", &letters::url, 64, 64},
    {"openai_key", "sk-proj- sk-svcacct- sk-admin-", &letters::url, 40, 250},
    {"openai_key", "sk-", &letters::base62, 48, 48},
    {"openrouter_key", "sk-or-v1-", &letters::hex, 64, 64},
    {"perplexity_key", "pplx-", &letters::base62, 48, 48},
    {"postman_key", "PMAK-", &letters::url, 59, 59},
    {"pulumi_token", "pul-", &letters::hex, 40, 40},
    {"pypi_token", "pypi-AgE", &letters::url, 50, 1000},
    {"replicate_token", "r8_", &letters::base62, 37, 37},
    {"rubygems_key", "rubygems_", &letters::hex, 48, 48},
    {"sendgrid_key", "SG.", &letters::dotted, 66, 66},
    {"sentry_token", "sntryu_", &letters::hex, 64, 64},
    {"shopify_token", "shpat_ shpss_ shpca_", &letters::hex, 32, 32},
    {"slack_token", "xoxb- xoxp- xoxa- xoxr- xapp-", &letters::url, 24, 200},
    {"slack_webhook", "hooks.slack.com/services/", &letters::path, 40, 80},
    {"stripe_key", "sk_live_ rk_live_", &letters::base62, 24, 200},
    {"stripe_webhook_secret", "whsec_", &letters::base62, 32, 64},
    {"supabase_token", "sbp_", &letters::hex, 40, 40},
    {"tailscale_key", "tskey-auth- tskey-api- tskey-client-", &letters::url, 30, 100},
    {"xai_key", "xai-", &letters::base62, 80, 80},
});

// Documents and tests are full of `xxxx` and `your-key-here`.
bool looks_drawn_at_random(std::string_view text) {
  constexpr std::size_t fewest_distinct = 8;
  std::string seen;
  for (const char c : text) {
    if (seen.size() == fewest_distinct) break;
    if (std::ranges::count(seen, c) == 0) seen += c;
  }
  const bool mixed = std::ranges::any_of(text, [](char c) { return is_digit(c) || is_upper(c); });
  return mixed && seen.size() == fewest_distinct && !contains(text, "EXAMPLE");
}

// The last six characters are the CRC-32 of the others, in base 62.
bool has_right_checksum(std::string_view text) {
  constexpr std::string_view digits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  const std::size_t body = text.size() - 6;
  std::uint64_t written = 0;
  for (const char c : text.substr(body)) written = written * digits.size() + digits.find(c);
  return written == ::crc32_z(0, as_unsigned(text.data()), body);
}

// How much of `rest`, which follows the prefix, is the token. 0 if it is none.
std::size_t size_of_token(const TokenFormat& format, std::string_view rest) {
  const std::string_view most = rest.substr(0, format.longest + 2);
  std::string_view body = most.substr(0, format.letters->end_of_run(most));
  if (body.ends_with('.')) body.remove_suffix(1);
  const bool goes_on = body.size() < rest.size() && is_alnum(rest[body.size()]);
  if (goes_on || body.size() < format.shortest || body.size() > format.longest) return 0;
  return (format.has_checksum ? has_right_checksum(body) : looks_drawn_at_random(body))
             ? body.size()
             : 0;
}

// A token may follow a letter, such as the length of a protobuf's field or the end of a colour's
// code, if it is telling enough. A key's id in a signed URL is meant to be seen.
bool may_start_token(const TokenFormat& format, std::string_view text, std::size_t begin,
                     std::size_t end) {
  constexpr std::size_t telling_prefix = 6;
  if (format.kind == "aws_access_key") {
    for (const std::string_view label : {"Credential=", "Credential%3D", "AWSAccessKeyId="}) {
      if (text.substr(0, begin).ends_with(label)) return false;
    }
  }
  return format.has_checksum || end - begin >= telling_prefix || starts_word(text, begin);
}

// The scanner finds the prefixes, and the rest is checked by hand, within a bounded length.
struct SecretAnchors {
  SecretAnchors() {
    std::vector<std::string> expressions;
    for (const TokenFormat& format : token_formats) {
      for (const std::string_view prefix : split(format.prefixes, ' ')) {
        expressions.push_back(fmt::format("\\Q{}\\E", prefix));
        formats.push_back(&format);
      }
    }
    expressions.emplace_back("-----BEGIN");
    matcher = *Matcher::compile(expressions);
  }

  std::vector<const TokenFormat*> formats;
  Matcher matcher;
};

}  // namespace

Spans find_secrets(std::string_view text, bool finished) {
  static const SecretAnchors anchors;  // Compiled at the first request, and not at the start.
  Spans found;
  anchors.matcher.scan(text, [&](std::size_t index, std::size_t begin, std::size_t end) {
    if (!found.empty() && begin < found.back().end) return;
    if (index == anchors.formats.size()) {
      const std::size_t size = size_of_private_key(text.substr(begin), finished);
      if (size > 0) found.push_back({private_key_kind, begin, begin + size});
    } else if (may_start_token(*anchors.formats[index], text, begin, end)) {
      const TokenFormat& format = *anchors.formats[index];
      const std::size_t size = size_of_token(format, text.substr(end));
      if (size > 0) found.push_back({format.kind, begin, end + size});
    }
  });
  return found;
}

std::vector<std::string_view> kinds_of_secret() {
  std::vector<std::string_view> kinds{private_key_kind};
  for (const TokenFormat& format : token_formats) {
    if (kinds.back() != format.kind) kinds.push_back(format.kind);
  }
  return kinds;
}

std::string essence_of_secret(std::string_view kind, std::string_view text) {
  return kind == private_key_kind ? base64_of_private_key(text) : std::string(text);
}

}  // namespace egret::proxy
