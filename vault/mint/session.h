// A credential that lives on a refresh token. The vault's entry NAME holds that token, and
// NAME.session what its last use gave, so that every process shares one access token. In a fleet,
// the database holds both.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "vault/errands.h"
#include "vault/lease.h"
#include "vault/session_store.h"
#include "vault/spec.h"

namespace egret::vault {

// What a process remembers of such a credential, through every reload.
struct SessionMemory {
  std::atomic<bool> may_log_in = false;

  // Entries that could not be stored, and the token that was spent on them. They are guarded by the
  // vault's turn for this credential, and by this.
  std::mutex mutex;
  std::map<std::string, Secret> unsaved;
  Secret spent;

  SessionStore store;  // The latest, for further tries.
  std::atomic<bool> is_trying = false;

  // The entry `name`, once anything unsaved is there.
  Result<std::optional<Secret>> settle(SessionTurn& turn, const std::string& name);
};

// Its calls block, and may come from any thread.
class Session {
 public:
  Session(CredentialSpec spec, Secret client_secret, SessionStore store, Web web,
          std::shared_ptr<SessionMemory> memory)
      : spec_(std::move(spec)),
        client_secret_(std::move(client_secret)),
        store_(std::move(store)),
        web_(std::move(web)),
        memory_(std::move(memory)) {}

  // The stored tokens if they are good and are not `refused`, and otherwise new ones, which are
  // stored first. One process at a time does this.
  Result<Grant> renew(const Grant* refused) const;

  struct LoginAnswer {
    std::shared_ptr<const WebResponse> response;
    Lease::Held grant;  // Null unless the response has tokens, which are then in the vault.
  };

  // Sends the agent's own request for tokens. Only one login succeeds in a process.
  Result<LoginAnswer> log_in(const WebRequest& request) const;

  bool may_log_in() const { return memory_->may_log_in; }

 private:
  struct Record;

  Result<Record> read_record(SessionTurn& turn, std::string_view token) const;
  Status save(SessionTurn& turn, Grant& grant, Record record, std::string_view spent) const;
  std::string binding_of(std::string_view token) const;

  const CredentialSpec spec_;
  const Secret client_secret_;
  const SessionStore store_;
  const Web web_;
  const std::shared_ptr<SessionMemory> memory_;
};

// A session's login, for callers that must not block.
class Login {
 public:
  using Waiter = std::function<void(const Result<Session::LoginAnswer>&)>;

  Login(std::shared_ptr<const Session> session, std::shared_ptr<Lease> lease,
        std::shared_ptr<Errands> errands)
      : session_(std::move(session)), lease_(std::move(lease)), errands_(std::move(errands)) {}

  bool is_open() const { return session_->may_log_in(); }

  // `waiter` is called at once, or from another thread.
  void start(WebRequest request, Waiter waiter);

 private:
  std::shared_ptr<const Session> session_;
  std::shared_ptr<Lease> lease_;
  std::shared_ptr<Errands> errands_;
  std::shared_ptr<std::atomic<bool>> busy_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace egret::vault
