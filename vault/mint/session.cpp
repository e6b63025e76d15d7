#include "vault/mint/session.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "vault/mint/minting.h"
#include "vault/store.h"

namespace egret::vault {
namespace {

constexpr std::int64_t session_version = 1;
constexpr int store_tries = 4;
constexpr std::chrono::hours use_without_expiry{1};

Moment moment_in(const config::JsonObject& object, std::string_view name) {
  return Moment(std::chrono::seconds(config::number_in(object, name).value_or(0)));
}

// What a refresh needs of the client that logged in, which the policy may not know.
config::JsonObject client_behind(const WebRequest& request) {
  TokenMessage client{.is_json = true};
  const auto asked = TokenMessage::parse(request.body.reveal()).value_or(TokenMessage());
  client.set("id", asked["client_id"]);
  client.set("secret", asked["client_secret"]);
  client.set("body", asked.is_json ? "json" : "form");
  client.set("auth", "body");
  for (const WebRequest::Header& header : request.headers) {
    const std::string_view value = header.value.reveal();
    if (!iequals(header.name, "authorization") || !istarts_with(value, "basic ")) continue;
    std::string login = from_base64(trim(value.substr(value.find(' ')))).value_or("");
    const auto parts = split(login, ':');
    client.set("id", form_decode(parts.front()));
    if (parts.size() > 1)
      client.set("secret", percent_decode(login.substr(parts.front().size() + 1)));
    client.set("auth", "basic");
    wipe(login);
  }
  return std::move(client.fields);
}

}  // namespace

// The contents of NAME.session. docs/oauth.md has the format.
struct Session::Record {
  config::JsonObject answer = config::empty_secret_object();
  config::JsonObject client = config::empty_secret_object();
  Moment expires;
  Moment renew_at;

  Grant grant() const {
    Grant tokens{.expires = expires,
                 .details = Secret::locked(config::serialise_secret(answer).reveal())};
    tokens.set(Role::main, config::text_in(answer, "access_token"));
    tokens.set(Role::refresh_token, config::text_in(answer, "refresh_token"));
    tokens.set(Role::id_token, config::text_in(answer, "id_token"));
    return tokens;
  }
};

// A record is void once the operator stores another token.
std::string Session::binding_of(std::string_view token) const {
  return hmac_sha256(Secret(token), spec_.mint.url.value().text()).hex();
}

// What is unsaved is dropped if the operator has replaced the entry meanwhile.
Result<std::optional<Secret>> SessionMemory::settle(SessionTurn& turn, const std::string& name) {
  const std::scoped_lock lock(mutex);
  EGRET_ASSIGN(auto token, turn.find(name));
  if (!unsaved.empty() && (token ? token->reveal() : "") == spent.reveal()) {
    EGRET_TRY(turn.put_all(unsaved));
    token = Secret(unsaved.at(name).reveal());
  }
  unsaved.clear();
  return token;
}

Result<Session::Record> Session::read_record(SessionTurn& turn, std::string_view token) const {
  EGRET_ASSIGN(const auto text, turn.find(session_entry(spec_.name)));
  const auto stored = text ? config::parse_secret_object(text->reveal()) : std::nullopt;
  if (stored && config::number_in(*stored, "version").value_or(0) > session_version) {
    return error("its session was stored by a newer version of egret; upgrade egret");
  }
  if (!stored || config::text_in(*stored, "binding") != binding_of(token)) return Record{};
  Record record{config::object_in(*stored, "answer"), config::object_in(*stored, "client"),
                moment_in(*stored, "expires"), moment_in(*stored, "renew_at")};
  if (config::text_in(*stored, "recipe") != sha256(spec_.recipe).hex()) record.renew_at = {};
  return record;
}

// An answer may leave out a token that stays as it was.
Status Session::save(SessionTurn& turn, Grant& grant, Record record, std::string_view spent) const {
  auto answer = config::parse_secret_object(grant.details.reveal()).value();
  for (const std::string_view name : {"refresh_token", "id_token"}) {
    const std::string_view earlier = config::text_in(record.answer, name);
    if (config::text_in(answer, name).empty() && !earlier.empty()) answer[name] = earlier;
  }
  record.answer = std::move(answer);
  record.expires = grant.expires;
  grant = record.grant();

  // Some logins give only an access token, which then lasts as long as it does.
  const bool refreshable = !grant[Role::refresh_token].empty();
  const std::string_view token = grant[refreshable ? Role::refresh_token : Role::main];
  const Moment now = moment_now();
  const Moment renew_at =
      grant.expires == Moment::max() ? now + use_without_expiry : time_to_renew(now, grant.expires);
  auto stored = config::empty_secret_object();
  stored["version"] = session_version;
  stored["binding"] = binding_of(token);
  stored["recipe"] = sha256(spec_.recipe).hex();
  stored["expires"] = grant.expires.time_since_epoch().count();
  stored["renew_at"] = renew_at.time_since_epoch().count();
  stored["answer"] = record.answer;
  stored["client"] = record.client;

  const std::scoped_lock lock(memory_->mutex);
  memory_->spent = Secret::locked(spent);
  memory_->unsaved[spec_.name] = Secret::locked(token);
  memory_->unsaved[session_entry(spec_.name)] =
      Secret::locked(config::serialise_secret(stored).reveal());
  // Once the turn is over, another process could spend the old token again.
  Status written = turn.put_all(memory_->unsaved);
  for (int tries = 1; !written && tries < store_tries; ++tries) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    written = turn.put_all(memory_->unsaved);
  }
  if (written) memory_->unsaved.clear();
  return written;
}

Result<Grant> Session::renew(const Grant* refused) const {
  EGRET_ASSIGN(const auto turn, store_());
  EGRET_ASSIGN(const auto token, memory_->settle(*turn, spec_.name));
  const std::string advice = fmt::format("log in with `egret run --login {}`", spec_.name);
  if (!token) return error("it has no refresh token; {}", advice);
  EGRET_ASSIGN(Record record, read_record(*turn, token->reveal()));

  Grant stored = record.grant();
  if (!stored[Role::main].empty() && stored[Role::refresh_token].empty()) {
    if (moment_now() < stored.expires) return stored;
    return error("its login has expired; {}", advice);
  }
  const bool was_refused = refused != nullptr && (*refused)[Role::main] == stored[Role::main];
  if (moment_now() < record.renew_at && !was_refused) return stored;

  MintSettings settings = spec_.mint;
  const auto learnt = [&record](std::string_view name) {
    return config::text_in(record.client, name);
  };
  if (!record.client.empty()) {
    if (settings.client_id.empty()) settings.client_id = learnt("id");
    settings.json_body = settings.json_body || learnt("body") == "json";
    if (client_secret_.empty()) settings.basic_auth = learnt("auth") == "basic";
  }
  TokenMessage request;
  request.set("grant_type", "refresh_token");
  request.set("refresh_token", token->reveal());
  EGRET_ASSIGN(Grant grant,
               ask_as_oauth_client(
                   std::move(request), settings,
                   client_secret_.empty() ? learnt("secret") : client_secret_.reveal(), web_));
  record.answer["refresh_token"] = token->reveal();
  EGRET_TRY(save(*turn, grant, std::move(record), token->reveal()));
  return grant;
}

Result<Session::LoginAnswer> Session::log_in(const WebRequest& request) const {
  EGRET_ASSIGN(const auto turn, store_());
  if (!may_log_in()) return error("it has been logged in to already");
  EGRET_ASSIGN(const auto earlier, memory_->settle(*turn, spec_.name));
  EGRET_ASSIGN(WebResponse response, web_(request));
  auto grant = grant_in(response, request.url);
  LoginAnswer answer{std::make_shared<const WebResponse>(std::move(response))};
  if (!grant) return answer;
  EGRET_TRY(
      save(*turn, *grant, {.client = client_behind(request)}, earlier ? earlier->reveal() : ""));
  memory_->may_log_in = false;
  answer.grant = std::make_shared<const Grant>(std::move(*grant));
  return answer;
}

void Login::start(WebRequest request, Waiter waiter) {
  if (busy_->exchange(true)) return waiter(error("another login is in progress"));
  errands_->start([login = *this, sent = std::make_shared<WebRequest>(std::move(request)),
                   waiter = std::move(waiter)] {
    const auto answer = login.session_->log_in(*sent);
    if (answer && answer->grant) login.lease_->hold(answer->grant);
    *login.busy_ = false;
    waiter(answer);
  });
}

}  // namespace egret::vault
