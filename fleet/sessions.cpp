#include "fleet/sessions.h"

#include <mutex>
#include <thread>

#include "base/crypto.h"
#include "base/encoding.h"
#include "config/json.h"
#include "fleet/database.h"
#include "vault/cipher.h"

namespace egret::fleet {
namespace {

// Longer than a refresh and the tries at storing it can take.
constexpr std::chrono::seconds turn_length{120};
constexpr std::chrono::seconds turn_patience{45};
constexpr std::chrono::milliseconds turn_pause{50};

using Entries = std::map<std::string, Secret>;

// One first token's row. Its contents are `1.` and then, in base64, a sealed JSON object.
struct SharedSession {
  Secret address;
  Secret key;
  std::string row;
  std::string name;  // The credential's. A row's entries are named without it.
  Secret first_token;
  std::string holder = random_hex(32);
  std::mutex own_turn;
};

class SharedTurn final : public vault::SessionTurn {
 public:
  explicit SharedTurn(std::shared_ptr<SharedSession> session)
      : session_(std::move(session)), own_turn_(session_->own_turn) {}

  // While new tokens are unsaved, another gateway would only spend the old one again.
  // NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
  ~SharedTurn() override {
    if (is_held_ && !has_unsaved_) std::ignore = keep(std::nullopt);
  }

  Status take() {
    EGRET_ASSIGN(database_, Database::connect(session_->address));
    for (const auto deadline = std::chrono::steady_clock::now() + turn_patience;;) {
      EGRET_ASSIGN(const Rows taken,
                   database_->ask("SELECT * FROM egret.take_turn($1, $2, $3)",
                                  {session_->row, session_->holder, turn_length.count()}));
      is_held_ = taken.size() > 0;
      if (is_held_) return read(taken.text(0, 0));
      if (std::chrono::steady_clock::now() > deadline)
        return error("another gateway has been refreshing it for {}s", turn_patience.count());
      std::this_thread::sleep_for(turn_pause);
    }
  }

  Result<std::optional<Secret>> find(std::string_view name) override {
    const std::string_view value = config::text_in(entries_, name.substr(session_->name.size()));
    if (!value.empty()) return std::optional(Secret(value));
    if (name == session_->name) return std::optional(Secret(session_->first_token.reveal()));
    return std::nullopt;
  }

  Status put_all(const Entries& values) override {
    for (const auto& [name, value] : values)
      entries_[name.substr(session_->name.size())] = value.reveal();
    EGRET_ASSIGN(const std::string sealed,
                 vault::seal(session_->key, config::serialise_secret(entries_), session_->row));
    has_unsaved_ = true;
    EGRET_TRY(keep("1." + to_base64(sealed)));
    has_unsaved_ = false;
    return {};
  }

 private:
  Status read(std::string_view stored) {
    if (stored.empty()) return {};
    if (!stored.starts_with("1."))
      return error("a newer egret has stored its tokens; upgrade this one");
    const auto text =
        vault::unseal(session_->key, from_base64(stored.substr(2)).value_or(""), session_->row);
    auto entries = text ? config::parse_secret_object(text->reveal()) : std::nullopt;
    if (!entries) return error("its tokens in the fleet's database have been altered");
    entries_ = std::move(*entries);
    return {};
  }

  // With nothing to store, it ends the turn.
  Status keep(const std::optional<std::string>& sealed) {
    if (!database_) {
      EGRET_ASSIGN(database_, Database::connect(session_->address));
    }
    const auto kept = database_->ask("SELECT * FROM egret.keep_session($1, $2, $3)",
                                     {session_->row, session_->holder, sealed});
    if (kept) return kept->size() > 0 ? Status() : error("another gateway has taken its turn");
    database_.reset();
    return kept.error();
  }

  const std::shared_ptr<SharedSession> session_;
  const std::scoped_lock<std::mutex> own_turn_;
  std::optional<Database> database_;
  config::JsonObject entries_ = config::empty_secret_object();
  bool is_held_ = false;
  bool has_unsaved_ = false;
};

}  // namespace

vault::SessionStores shared_sessions(const Secret& address, std::shared_ptr<const Key> key) {
  using Known = std::map<std::string, std::shared_ptr<SharedSession>>;
  return [address = std::make_shared<const Secret>(Secret::locked(address.reveal())),
          key = std::move(key), known = std::make_shared<Known>()](
             const std::string& name, std::string_view first_token) -> vault::SessionStore {
    const Secret naming_key(hmac_sha256(key->root(), "egret fleet session name 1").view());
    const std::string row = hmac_sha256(naming_key, first_token).hex();
    std::shared_ptr<SharedSession>& session = (*known)[row + name];
    if (!session) {
      session = std::make_shared<SharedSession>();
      session->address = Secret::locked(address->reveal());
      session->key = Secret::locked(hmac_sha256(key->root(), "egret fleet session 1").view());
      session->row = row;
      session->name = name;
      session->first_token = Secret::locked(first_token);
    }
    return [session]() -> Result<std::unique_ptr<vault::SessionTurn>> {
      auto turn = std::make_unique<SharedTurn>(session);
      EGRET_TRY(turn->take());
      return std::unique_ptr<vault::SessionTurn>(std::move(turn));
    };
  };
}

}  // namespace egret::fleet
