#include "fleet/identity.h"

#include "audit/signing_key.h"

namespace egret::fleet {

Result<Identity> Identity::of(const Path& state_folder, std::string run, const Key* key) {
  EGRET_ASSIGN(const auto signer, audit::SigningKey::load(state_folder));
  std::string pass = signer.sign("egret-fleet-pass-1\n" + run);
  return Identity{std::move(run), std::move(pass), signer.public_key(),
                  key != nullptr ? key->endorsement_of(signer.public_key()) : ""};
}

Result<bool> Identity::enlist(Database& database, std::chrono::seconds max_silence) const {
  EGRET_ASSIGN(const Rows is_open,
               database.ask("SELECT egret.enlist($1, $2, $3, $4, $5)",
                            {run, pass, signing_key, endorsement, max_silence.count()}));
  return is_open.flag(0, 0);
}

Status Identity::leave(Database& database, const std::optional<std::string>& status) const {
  EGRET_TRY(database.ask("SELECT egret.leave($1, $2, $3)", {run, pass, status}));
  return {};
}

}  // namespace egret::fleet
