#include "vault/mint/token_message.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "vault/mint/jwt.h"
#include "vault/phantom.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

constexpr auto token_fields =
    std::to_array<std::pair<std::string_view, Role>>({{"access_token", Role::main},
                                                      {"refresh_token", Role::refresh_token},
                                                      {"id_token", Role::id_token}});

bool may_name_secret(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower.ends_with("type")) return false;
  return contains(lower, "token") || contains(lower, "secret") || contains(lower, "password") ||
         lower.ends_with("key") || contains(lower, "credential");
}

// Recursion is as deep as the JSON parser allows.
void blank_secrets_in(boost::json::value& value, bool is_secret) {  // NOLINT(misc-no-recursion)
  if (auto* text = value.if_string(); text != nullptr && is_secret) {
    *text = fit_phantom(random_hex(phantom_core_size), text->subview());
  } else if (auto* list = value.if_array()) {
    for (auto& item : *list) blank_secrets_in(item, is_secret);
  } else if (auto* object = value.if_object()) {
    for (auto& member : *object) {
      blank_secrets_in(member.value(), is_secret || may_name_secret(member.key()));
    }
  }
}

// Clients read a token's claims, for its expiry and for the account. Without the signature they
// open nothing.
std::string phantom_token(std::string_view phantom, std::string_view real) {
  if (auto claims = claims_of_jwt(real)) {
    claims->erase("at_hash");
    claims->erase("jti");
    for (auto& claim : *claims) blank_secrets_in(claim.value(), may_name_secret(claim.key()));
    return phantom_jwt(phantom, config::serialise_secret(*claims).reveal());
  }
  return real.size() < phantom_core_size ? std::string(phantom) : fit_phantom(phantom, real);
}

Moment expiry_of(const TokenMessage& answer) {
  using std::chrono::seconds;
  constexpr std::int64_t longest = std::chrono::years(10) / seconds(1);
  const Moment now = moment_now();
  auto lifetime = config::number_in(answer.fields, "expires_in");
  const auto claims = claims_of_jwt(answer["access_token"]);
  if (const auto end = claims ? config::number_in(*claims, "exp") : std::nullopt;
      end && !lifetime) {
    lifetime = std::max<std::int64_t>(*end, 0) - now.time_since_epoch().count();
  }
  return lifetime ? now + seconds(std::clamp<std::int64_t>(*lifetime, 0, longest)) : Moment::max();
}

}  // namespace

std::optional<TokenMessage> TokenMessage::parse(std::string_view body) {
  body = trim(body);
  if (body.starts_with('{')) {
    auto fields = config::parse_secret_object(body);
    if (!fields) return std::nullopt;
    return TokenMessage{std::move(*fields), true};
  }
  TokenMessage form;
  for (const std::string_view pair : split(body, '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = pair.find('=');
    const std::string name = form_decode(pair.substr(0, equals));
    if (equals == std::string_view::npos || form.fields.contains(name)) return std::nullopt;
    std::string value = form_decode(pair.substr(equals + 1));
    form.fields[name] = std::string_view(value);
    wipe(value);
  }
  return form;
}

void TokenMessage::set(std::string_view name, std::string_view value) {
  if (!value.empty()) fields[name] = value;
}

std::string_view TokenMessage::content_type() const {
  return is_json ? "application/json" : "application/x-www-form-urlencoded";
}

Secret TokenMessage::body() const {
  if (is_json) return config::serialise_secret(fields);
  Secret form;
  for (const auto& field : fields) {
    if (!form.empty()) form.append("&");
    append_percent_encoded(form, field.key());
    form.append("=");
    const auto* number = field.value().if_int64();
    append_percent_encoded(form,
                           number != nullptr ? std::to_string(*number) : (*this)[field.key()]);
  }
  return form;
}

WebRequest TokenMessage::sent_to(const Url& url) const {
  WebRequest request{"POST", url, {}, body()};
  request.add("Content-Type", content_type());
  request.add("Accept", "application/json");
  return request;
}

Result<Grant> grant_in(const WebResponse& response, const Url& endpoint) {
  const auto answer = TokenMessage::parse(response.body.reveal()).value_or(TokenMessage());
  if (response.status / 100 != 2 || answer["access_token"].empty()) {
    const std::string_view code = answer["error"];
    const bool is_code = code.size() < 40 &&
                         std::ranges::all_of(code, [](char c) { return is_lower(c) || c == '_'; });
    return error("{} gave no token: it answered {} {}", endpoint.destination.authority(),
                 response.status, is_code ? code : "");
  }
  Grant grant{.expires = expiry_of(answer),
              .details = Secret::locked(config::serialise_secret(answer.fields).reveal())};
  for (const auto& [name, role] : token_fields) grant.set(role, answer[name]);
  for (const auto& [role, value] : grant.values)
    EGRET_TRY(check_value(value, "the token it was given"));
  return grant;
}

void put_phantoms_in(TokenMessage& answer, const Credential& credential) {
  for (auto& field : answer.fields) {
    const std::string_view name = field.key();
    const auto* known =
        std::ranges::find(token_fields, name, [](const auto& one) { return one.first; });
    const std::string_view phantom =
        known != token_fields.end() ? credential.phantom_of(known->second) : "";
    if (phantom.empty() || answer[name].empty()) {
      blank_secrets_in(field.value(), may_name_secret(name));
    } else {
      field.value() = phantom_token(phantom, answer[name]);
    }
  }
}

}  // namespace egret::vault
