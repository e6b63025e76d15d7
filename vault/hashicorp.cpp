#include "vault/hashicorp.h"

#include "base/encoding.h"
#include "base/environment.h"
#include "base/text.h"
#include "config/json.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

constexpr std::size_t max_roots_size = std::size_t{4} << 20;

std::optional<std::string> hashicorp_setting(std::string_view name) {
  auto own = variable(fmt::format("BAO_{}", name));
  return own ? own : variable(fmt::format("VAULT_{}", name));
}

Result<Secret> hashicorp_token() {
  if (auto token = hashicorp_setting("TOKEN")) {
    auto parsed = parse_value(*token, "VAULT_TOKEN");
    wipe(*token);
    return parsed;
  }
  const auto saved = read_secret_file(hashicorp_token_file(), max_secret_size);
  if (!saved) return error("there is no token for the server; set VAULT_TOKEN, or `vault login`");
  return parse_value(saved->reveal(), "~/.vault-token");
}

class HashicorpServer {
 public:
  static Result<HashicorpServer> find(const Source& source, const Web& web) {
    const auto address = hashicorp_setting("ADDR");
    if (!address) return error("VAULT_ADDR is not set; set it to the server's URL");
    auto url = Url::parse(*address);
    if (!url) return error("VAULT_ADDR: {}", url.error().message);
    HashicorpServer server(web, *url / "v1");
    server.request_.timeout = source.timeout;
    EGRET_ASSIGN(const Secret token, hashicorp_token());
    server.request_.add("X-Vault-Token", token.reveal());
    server.request_.add("X-Vault-Request", "true");
    if (const auto space = hashicorp_setting("NAMESPACE")) {
      EGRET_TRY(check_value(Secret(*space), "VAULT_NAMESPACE"));
      server.request_.add("X-Vault-Namespace", *space);
    }
    if (const auto file = hashicorp_setting("CACERT")) {
      EGRET_ASSIGN(server.request_.roots, read_file(*file, max_roots_size));
    }
    return server;
  }

  // The answer's `data`.
  Result<config::JsonObject> get(std::string_view path) {
    Secret encoded;
    append_percent_encoded(encoded, path, "/");
    request_.url = api_ / encoded.reveal();
    EGRET_ASSIGN(const WebResponse response, (*web_)(request_));
    const auto answer = config::parse_secret_object(response.body.reveal());
    if (response.status == 200 && answer) return config::object_in(*answer, "data");
    const std::string_view meaning = response.status == 403   ? ": the token may not read that path"
                                     : response.status == 404 ? ": there is no secret at that path"
                                     : response.status == 503 ? ": it may be sealed"
                                                              : "";
    return error("{} answered {}{}", api_.destination.authority(), response.status, meaning);
  }

 private:
  HashicorpServer(const Web& web, Url api) : web_(&web), api_(std::move(api)) {}

  const Web* web_;
  Url api_;
  WebRequest request_{"GET"};
};

Result<config::JsonObject> read_hashicorp_fields(HashicorpServer& server, const std::string& path) {
  EGRET_ASSIGN(const auto engine, server.get("sys/internal/ui/mounts/" + path));
  if (config::text_in(config::object_in(engine, "options"), "version") != "2")
    return server.get(path);
  const std::string_view mount = config::text_in(engine, "path");
  if (!path.starts_with(mount)) return error("the path does not start with its engine's");
  EGRET_ASSIGN(const auto secret,
               server.get(fmt::format("{}data/{}", mount, path.substr(mount.size()))));
  return config::object_in(secret, "data");
}

}  // namespace

Path hashicorp_token_file() {
  const auto home = user_home();
  return (home ? *home : "/") / ".vault-token";
}

Result<Secret> read_hashicorp(const Source& source, const Web& web, bool whole) {
  const std::string path = source.name.substr(0, source.name.find('#'));
  EGRET_ASSIGN(HashicorpServer server, HashicorpServer::find(source, web));
  EGRET_ASSIGN(const auto fields, read_hashicorp_fields(server, path));

  const bool named = path.size() < source.name.size();
  if (!named && whole) return config::serialise_secret(fields);
  if (!named && fields.size() != 1) {
    return error("the secret has {}; name one after a #", counted(fields.size(), "field"));
  }
  const std::string name =
      named ? source.name.substr(path.size() + 1) : std::string(fields.begin()->key());
  if (const auto& object = config::object_in(fields, name); !object.empty()) {
    return config::serialise_secret(object);
  }
  if (config::text_in(fields, name).empty()) return error("the secret has no text in that field");
  return Secret(config::text_in(fields, name));
}

}  // namespace egret::vault
