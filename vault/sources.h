#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "vault/credential.h"
#include "vault/session_store.h"
#include "vault/source_reader.h"

namespace egret::vault {

class Errands;
struct SessionMemory;

// Makes credentials from their specs, for as long as a gateway lives. For one thread at a time.
// Destroy it after the gateway's loops: it waits for the renewals that are under way.
class Sources {
 public:
  Sources(Path state_folder, PasswordSource password, AgentReach reach);
  Sources(Sources&&) = default;
  Sources& operator=(Sources&&) = delete;
  ~Sources();

  // Waits for renewals, and makes a last try at storing tokens that could not be stored.
  Status finish();

  // Tries that again in the background, as is due before another gateway gets the turn.
  void store_unsaved();

  // Lets an agent's login replace this credential, once. Until then it needs no value.
  void permit_login(const std::string& name);

  // For a fleet. Phantoms and tokens then derive from that key, and not from the state folder's.
  // Call the first two before load().
  void derive_from(std::function<Result<Secret>()> key) { key_ = std::move(key); }
  void keep_sessions_in(SessionStores stores) { session_stores_ = std::move(stores); }
  void revoke_too(std::set<std::string> fingerprints) {
    revoked_elsewhere_ = std::move(fingerprints);
  }

  // Ends the start: from now on nothing waits for a pipe or uses the terminal, and no new value is
  // taken from a file that an agent may have put there. `password` opens the vault after it is
  // rekeyed or replaced.
  void go_live(PasswordSource password);

  // Fetches every value and derives its phantom. A credential that has no usable value is an error,
  // unless `before` had it from the same source: then it keeps its phantoms and gets a fault.
  // `web` is kept, for renewals.
  Result<std::vector<Credential>> load(const std::vector<CredentialSpec>& specs,
                                       std::string_view agent, const Web& web,
                                       std::span<const Credential> before = {});

  // Reads a secret that is the gateway's own, and so has no phantom. Once the start has ended, one
  // that is read only once is `kept`, if that is given.
  Result<Secret> read_own(const CredentialSpec& spec, const Web& web, const Secret* kept);

  // The credentials whose values can be had without waiting, running a program or asking a server,
  // with no phantoms. Writes nothing.
  std::vector<Credential> at_hand(const std::vector<CredentialSpec>& specs);

  // The files in which a change may mean a new value, or a revoked token.
  std::vector<Path> files_behind(const std::vector<CredentialSpec>& specs) const;

 private:
  SourceReader reader_for(const Web& web, bool attended) const;
  Result<Grant> fetch(const CredentialSpec& spec, const Web& web, const Credential* earlier);
  Result<Credential> load_one(const CredentialSpec& spec, const Web& web,
                              const Credential* earlier);
  void add_lease(Credential& credential, Grant stored, const Web& web, const Credential* earlier);
  const std::shared_ptr<SessionMemory>& memory_of(const std::string& name);

  std::shared_ptr<SharedVault> vault_;
  std::shared_ptr<Errands> errands_;
  AgentReach reach_;
  std::function<Result<Secret>()> key_;
  SessionStores session_stores_;
  std::set<std::string> revoked_elsewhere_;
  bool live_ = false;
  std::set<std::string> logins_;
  std::map<std::string, std::shared_ptr<SessionMemory>> sessions_;
};

}  // namespace egret::vault
