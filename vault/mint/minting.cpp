#include "vault/mint/minting.h"

#include "base/encoding.h"
#include "vault/aws_keys.h"
#include "vault/mint/jwt.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

std::int64_t unix_time_now() { return moment_now().time_since_epoch().count(); }

std::string scope_of(const MintSettings& settings) {
  return fmt::to_string(fmt::join(settings.scopes, " "));
}

Result<Grant> mint_for_github_app(const MintSettings& app, std::string_view key, const Web& web) {
  // Backdated for a clock that is ahead. GitHub refuses one that lasts over ten minutes.
  const std::int64_t issued = unix_time_now() - 60;
  EGRET_ASSIGN(const Secret jwt,
               sign_jwt({{"iat", issued}, {"exp", issued + 540}, {"iss", app.client_id}}, key));
  TokenMessage wish{.is_json = true};
  if (!app.repositories.empty()) {
    wish.fields["repositories"] =
        boost::json::array(app.repositories.begin(), app.repositories.end());
  }
  config::JsonObject permissions;
  for (const auto& [name, level] : app.permissions) permissions[name] = level;
  if (!permissions.empty()) wish.fields["permissions"] = permissions;
  WebRequest request = wish.sent_to(
      app.url.value() / fmt::format("app/installations/{}/access_tokens", app.installation_id));
  request.add("Authorization", "Bearer ");
  request.headers.back().value.append(jwt.reveal());

  EGRET_ASSIGN(const WebResponse response, web(request));
  const auto answer = TokenMessage::parse(response.body.reveal()).value_or(TokenMessage());
  if (response.status / 100 != 2 || answer["token"].empty()) {
    return error("{} gave no token: it answered {}; check the app's key, ids and permissions",
                 request.url.destination.authority(), response.status);
  }
  Grant grant{.expires = parse_expiry(answer["expires_at"]).value_or(Moment::max())};
  grant.set(Role::main, answer["token"]);
  EGRET_TRY(check_value(grant.values.at(Role::main), "the token it was given"));
  return grant;
}

struct ServiceAccount {
  TokenMessage key;
  Url endpoint;

  static Result<ServiceAccount> read(const MintSettings& settings, std::string_view text) {
    auto key = TokenMessage::parse(text);
    if (!key || (*key)["client_email"].empty()) {
      return error("its value is not a service account's JSON key file");
    }
    const std::string_view named = (*key)["token_uri"];
    auto endpoint = settings.url
                        ? *settings.url
                        : Url::parse(named.empty() ? "https://oauth2.googleapis.com/token" : named);
    if (!endpoint) return error("its key file's token_uri: {}", endpoint.error().message);
    return ServiceAccount{std::move(*key), std::move(*endpoint)};
  }
};

Result<Grant> mint_for_service_account(const MintSettings& settings, std::string_view text,
                                       const Web& web) {
  EGRET_ASSIGN(const ServiceAccount account, ServiceAccount::read(settings, text));
  const std::int64_t issued = unix_time_now();
  config::JsonObject claims{{"iss", account.key["client_email"]},
                            {"scope", scope_of(settings)},
                            {"aud", account.endpoint.text()},
                            {"iat", issued},
                            {"exp", issued + 3600}};
  if (!settings.subject.empty()) claims["sub"] = settings.subject;
  EGRET_ASSIGN(const Secret jwt,
               sign_jwt(claims, account.key["private_key"], account.key["private_key_id"]));
  TokenMessage request;
  request.set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
  request.set("assertion", jwt.reveal());
  EGRET_ASSIGN(const WebResponse response, web(request.sent_to(account.endpoint)));
  return grant_in(response, account.endpoint);
}

}  // namespace

Status check_minting_secret(const CredentialSpec& spec, const Grant& stored) {
  if (spec.type == Type::github_app) return check_rsa_key(stored[Role::private_key]);
  if (spec.type != Type::gcp_service_account) return {};
  EGRET_ASSIGN(const auto account, ServiceAccount::read(spec.mint, stored[Role::private_key]));
  return check_rsa_key(account.key["private_key"]);
}

Result<Grant> mint_token(const CredentialSpec& spec, const Grant& stored, const Web& web) {
  if (spec.type == Type::github_app)
    return mint_for_github_app(spec.mint, stored[Role::private_key], web);
  if (spec.type == Type::gcp_service_account)
    return mint_for_service_account(spec.mint, stored[Role::private_key], web);
  TokenMessage request;
  request.set("grant_type", "client_credentials");
  return ask_as_oauth_client(std::move(request), spec.mint, stored[Role::client_secret], web);
}

Result<Grant> ask_as_oauth_client(TokenMessage request, const MintSettings& settings,
                                  std::string_view client_secret, const Web& web) {
  request.is_json = settings.json_body;
  request.set("scope", scope_of(settings));
  for (const auto& [name, value] : settings.parameters) request.set(name, value);
  const bool by_header = settings.basic_auth && !client_secret.empty();
  if (!by_header) {
    request.set("client_id", settings.client_id);
    request.set("client_secret", client_secret);
  }
  WebRequest sent = request.sent_to(settings.url.value());
  if (by_header) {
    Secret login(percent_encode(settings.client_id) + ":");  // Encoded: RFC 6749, 2.3.1.
    append_percent_encoded(login, client_secret);
    sent.add("Authorization", "Basic ");
    sent.headers.back().value.append(to_base64(login).reveal());
  }
  EGRET_ASSIGN(const WebResponse response, web(sent));
  return grant_in(response, sent.url);
}

}  // namespace egret::vault
