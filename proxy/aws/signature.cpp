#include "proxy/aws/signature.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <map>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "http/query.h"
#include "proxy/aws/canonical.h"
#include "proxy/aws/chunk_signer.h"

namespace egret::proxy::aws {
namespace {

constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";
constexpr std::string_view time_format = "%Y%m%dT%H%M%SZ";
constexpr std::size_t day_size = 8;
constexpr std::size_t max_signed_headers = 100;
constexpr std::chrono::minutes allowed_skew{15};
constexpr std::int64_t longest_lifetime = std::chrono::seconds(std::chrono::weeks(1)).count();
// A URL is signed again as it is sent, so the real one need not last.
constexpr std::int64_t lifetime_of_real_url = 300;

// The parts of a signature, by the names that both forms give them.
using SignatureParts = std::map<std::string, std::string, std::less<>>;

std::optional<Signature> signature_from(SignatureParts& parts) {
  const auto scope = split(parts["Credential"], '/');
  const auto fits = [](char c) { return is_lower(c) || is_digit(c) || c == '-'; };
  if (scope.size() != 5 || scope[4] != "aws4_request" || !std::ranges::all_of(scope[2], fits) ||
      !std::ranges::all_of(scope[3], fits) || parts["Signature"].size() != 64) {
    return std::nullopt;
  }
  Signature signature{std::string(scope[0]), std::string(scope[2]), std::string(scope[3])};
  for (const std::string_view name : split(parts["SignedHeaders"], ';')) {
    if (name.empty() || contains(name, " ") || signature.headers.size() == max_signed_headers)
      return std::nullopt;
    signature.headers.push_back(to_lower(name));
  }
  signature.hex = parts["Signature"];
  return signature;
}

Result<std::optional<Signature>> signature_in_query(std::string_view query) {
  if (!contains(query, "X-Amz-Credential")) return std::nullopt;
  const Error flaw = error("its presigned URL is incomplete, or repeats a part");
  SignatureParts parts;
  for (const http::Parameter& parameter : http::parameters_of(query)) {
    if (!parameter.name.starts_with("X-Amz-")) continue;
    if (!parts.emplace(parameter.name.substr(6), percent_decode(parameter.value)).second)
      return flaw;
  }
  if (!parts.contains("Credential")) return std::nullopt;
  auto signature = signature_from(parts);
  if (!signature || parts["Algorithm"] != algorithm) return flaw;
  signature->time = parts["Date"];
  signature->lifetime = parse_number<std::int64_t>(parts["Expires"]).value_or(0);
  return signature;
}

Status check_time(const Signature& signature, vault::Moment now) {
  std::tm fields{};
  const char* end = ::strptime(signature.time.c_str(), time_format.data(), &fields);
  if (end == nullptr || *end != '\0') return error("it has no X-Amz-Date");
  const vault::Moment made{std::chrono::seconds(::timegm(&fields))};
  const std::chrono::seconds lifetime =
      signature.lifetime
          ? std::chrono::seconds(std::clamp<std::int64_t>(*signature.lifetime, 0, longest_lifetime))
          : allowed_skew;
  if (made > now + allowed_skew) return error("its signature is dated in the future");
  if (now > made + lifetime) return error("its signature has expired");
  return {};
}

void presign_target(const Signature& signature, const Keys& keys, Injection& injection) {
  const std::array<std::string, 6> replaced{"X-Amz-Credential", "X-Amz-Date",
                                            "X-Amz-Expires",    "X-Amz-SignedHeaders",
                                            "X-Amz-Signature",  "X-Amz-Security-Token"};
  const std::string_view old = injection.target();
  Secret target(old.substr(0, old.find('?') + 1));
  for (const std::string_view pair : split(old.substr(target.size()), '&')) {
    if (pair.empty() || has_word(replaced, percent_decode(pair.substr(0, pair.find('=')))))
      continue;
    target.append(pair);
    target.append("&");
  }
  target.append("X-Amz-Credential=");
  append_percent_encoded(target, keys.id);
  target.append(fmt::format("{}&X-Amz-Date={}&X-Amz-Expires={}&X-Amz-SignedHeaders={}",
                            percent_encode("/" + signature.scope()), signature.time,
                            lifetime_of_real_url,
                            percent_encode(fmt::to_string(fmt::join(signature.headers, ";")))));
  if (!keys.session_token.empty()) {
    target.append("&X-Amz-Security-Token=");
    append_percent_encoded(target, keys.session_token);
  }
  injection.set_target(std::move(target));
}

}  // namespace

std::string Signature::scope() const {
  return fmt::format("{}/{}/{}/aws4_request", time.substr(0, day_size), region, service);
}

std::optional<Signature> parse_authorization(std::string_view value) {
  if (!value.starts_with(algorithm) || !value.substr(algorithm.size()).starts_with(' '))
    return std::nullopt;
  const auto pairs = split(value.substr(algorithm.size()), ',');
  SignatureParts parts;
  for (const std::string_view pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals != std::string_view::npos)
      parts.emplace(trim(pair.substr(0, equals)), trim(pair.substr(equals + 1)));
  }
  return pairs.size() == 3 ? signature_from(parts) : std::nullopt;
}

Result<std::optional<Signature>> signature_in(const http::RequestHead& head) {
  EGRET_ASSIGN(auto presigned, signature_in_query(head.query()));
  auto in_header = parse_authorization(head.headers.find("authorization").value_or(""));
  if (!presigned && !in_header) return std::nullopt;
  if (head.headers.count("authorization") != (presigned ? 0 : 1))
    return error("it is signed twice");
  if (presigned) return presigned;
  in_header->time = head.headers.find("x-amz-date").value_or("");
  return in_header;
}

std::optional<std::string> declared_payload(const http::RequestHead& head,
                                            const Signature& signature) {
  if (signature.lifetime) {
    for (const http::Parameter& parameter : http::parameters_of(head.query())) {
      if (parameter.name == "X-Amz-Content-Sha256") return percent_decode(parameter.value);
    }
  }
  if (const auto declared = head.headers.find("x-amz-content-sha256"))
    return std::string(*declared);
  if (signature.lifetime && signature.is_for_s3()) return "UNSIGNED-PAYLOAD";
  if (head.body.is_empty() || head.body.is_tunnel()) return sha256("").hex();
  return std::nullopt;
}

Signer::Signer(const Signature& signature, std::string_view secret_key)
    : key_("AWS4"), time_and_scope_(signature.time + "\n" + signature.scope()) {
  key_.append(secret_key);
  const std::string scope = signature.scope();
  for (const std::string_view part : split(scope, '/')) {
    Digest next = hmac_sha256(key_, part);
    key_ = Secret(next.view());
    wipe(next.bytes);
  }
}

std::string Signer::sign(std::string_view kind, std::string_view lines) const {
  return hmac_sha256(key_, fmt::format("{}{}\n{}\n{}", algorithm, kind, time_and_scope_, lines))
      .hex();
}

Result<Checked> check(const http::RequestHead& head, Signature signature, std::string payload,
                      std::string_view secret_key, vault::Moment now) {
  EGRET_TRY(check_time(signature, now));
  if (std::ranges::count(signature.headers, "host") == 0)
    return error("its signature leaves out the host");
  if (payload.starts_with("STREAMING-AWS4") && !has_signed_chunks(payload)) {
    return error("its body is signed in a way that egret cannot sign again");
  }
  const Signer signer(signature, secret_key);
  const Injection as_sent(head);
  for (std::string& path : canonical_paths(head.path(), signature)) {
    const std::string expected = signer.sign("", hash_request(as_sent, signature, path, payload));
    if (!equal_in_constant_time(expected, signature.hex)) continue;
    return Checked{std::move(signature), std::move(path), std::move(payload),
                   std::string(secret_key)};
  }
  return error(
      "its signature does not match; sign with the secret key that goes with the key's id");
}

void sign_again(const Checked& checked, const Keys& keys, vault::Moment now, Injection& injection) {
  Signature signature = checked.signature;
  signature.time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now.time_since_epoch().count()));
  std::vector<std::string>& headers = signature.headers;
  injection.remove_header("x-amz-security-token");
  if (!signature.lifetime) {
    injection.set_header("X-Amz-Date", Secret(signature.time));
    if (!keys.session_token.empty())
      injection.set_header("X-Amz-Security-Token", Secret(keys.session_token));
    headers.insert(headers.end(), {"x-amz-date", "x-amz-security-token"});
  }
  std::erase_if(headers, [&](const std::string& name) {
    return name == "authorization" || !canonical_value(injection, name);
  });
  std::ranges::sort(headers);
  headers.erase(std::unique(headers.begin(), headers.end()), headers.end());
  if (signature.lifetime) presign_target(signature, keys, injection);

  Signer signer(signature, keys.secret);
  signature.hex =
      signer.sign("", hash_request(injection, signature, checked.path, checked.payload));
  if (signature.lifetime) {
    Secret target(injection.target());
    target.append("&X-Amz-Signature=" + signature.hex);
    injection.set_target(std::move(target));
  } else {
    Secret value(fmt::format("{} Credential=", algorithm));
    value.append(keys.id);
    value.append(fmt::format("/{}, SignedHeaders={}, Signature={}", signature.scope(),
                             fmt::join(headers, ";"), signature.hex));
    injection.set_header("Authorization", std::move(value));
  }
  if (!has_signed_chunks(checked.payload)) return;
  injection.upload_filters.push_back(std::make_unique<ChunkSigner>(
      ChunkSigner::Chain{Signer(checked.signature, checked.secret_key), checked.signature.hex},
      ChunkSigner::Chain{std::move(signer), signature.hex}));
}

}  // namespace egret::proxy::aws
