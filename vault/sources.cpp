#include "vault/sources.h"

#include <algorithm>
#include <functional>

#include "vault/lease.h"
#include "vault/mint/minting.h"
#include "vault/mint/session.h"
#include "vault/phantom.h"
#include "vault/token_book.h"

namespace egret::vault {
namespace {

// A minted token that says nothing of its expiry is replaced after this long.
constexpr std::chrono::hours longest_use_of_token{1};

Credential credential_from(const CredentialSpec& spec, const Grant& stored) {
  Credential credential{spec, Secret::locked(stored[Role::main])};
  for (const auto& [role, value] : stored.values) {
    if (role != Role::main) credential.parts[role].value = Secret::locked(value.reveal());
  }
  return credential;
}

Grant values_of(const Credential& credential) {
  Grant stored;
  stored.set(Role::main, credential.value.reveal());
  for (const auto& [role, part] : credential.parts) stored.set(role, part.value.reveal());
  return stored;
}

template <typename Test>
bool has_source(const CredentialSpec& spec, Test test) {
  return std::ranges::any_of(spec.sources(), [&test](const auto& one) { return test(one.second); });
}

// An AWS client signs with two phantoms that must stay a pair, so those never change in a run.
void inherit_phantoms(Credential& credential, const Credential& earlier) {
  if (credential.spec.type != earlier.spec.type) return;
  credential.former_phantoms = earlier.former_phantoms;
  if (credential.fault || credential.spec.type == Type::aws_sigv4) {
    credential.phantom = earlier.phantom;
    for (const auto& [role, part] : earlier.parts) credential.parts[role].phantom = part.phantom;
    return;
  }
  credential.former_phantoms.push_back(earlier.phantom);
  std::erase(credential.former_phantoms, credential.phantom);
}

}  // namespace

Sources::Sources(Path state_folder, PasswordSource password, AgentReach reach)
    : vault_(std::make_shared<SharedVault>(std::move(state_folder), std::move(password))),
      errands_(std::make_shared<Errands>()),
      reach_(std::move(reach)) {}

Sources::~Sources() {
  if (errands_) errands_->finish();
}

Status Sources::finish() {
  if (errands_) errands_->finish();
  Status outcome;
  for (const auto& [name, memory] : sessions_) {
    if (memory->unsaved.empty()) continue;
    const auto turn = memory->store();
    const auto stored = turn ? memory->settle(**turn, name) : turn.error();
    if (stored) continue;
    outcome = error("the new refresh token of {} is lost, so log in again: {}", name,
                    stored.error().message);
  }
  return outcome;
}

void Sources::store_unsaved() {
  for (const auto& session : sessions_) {
    SessionMemory& memory = *session.second;
    const std::unique_lock lock(memory.mutex, std::try_to_lock);
    if (!lock || memory.unsaved.empty() || memory.is_trying.exchange(true)) continue;
    errands_->start([session, store = memory.store] {
      const auto& [name, kept] = session;
      if (const auto turn = store()) std::ignore = kept->settle(**turn, name);
      kept->is_trying = false;
    });
  }
}

void Sources::permit_login(const std::string& name) {
  logins_.insert(name);
  memory_of(name)->may_log_in = true;
}

void Sources::go_live(PasswordSource password) {
  vault_->use_password(std::move(password));
  live_ = true;
}

const std::shared_ptr<SessionMemory>& Sources::memory_of(const std::string& name) {
  return sessions_.try_emplace(name, std::make_shared<SessionMemory>()).first->second;
}

SourceReader Sources::reader_for(const Web& web, bool attended) const {
  return {vault_, web, {attended, reach_, errands_->ending()}};
}

Result<std::vector<Credential>> Sources::load(const std::vector<CredentialSpec>& specs,
                                              std::string_view agent, const Web& web,
                                              std::span<const Credential> before) {
  std::vector<Credential> credentials;
  if (specs.empty()) return credentials;

  vault_->forget_if_unusable();
  std::vector<Credential> failed;
  for (const CredentialSpec& spec : specs) {
    const Credential* earlier = credential_named(before, spec.name);
    const bool known = earlier != nullptr && earlier->spec.has_same_sources(spec);
    auto credential = load_one(spec, web, known ? earlier : nullptr);
    if (!credential && !known) return credential.error();
    if (credential) credentials.push_back(std::move(*credential));
    if (!credential) failed.push_back({.spec = spec, .fault = credential.error()});
  }
  EGRET_ASSIGN(const Secret key, key_ ? key_() : load_phantom_key(vault_->state_folder()));
  EGRET_TRY(assign_phantoms(credentials, key, agent));
  std::ranges::move(failed, std::back_inserter(credentials));

  const auto tokens =
      std::make_shared<const TokenBook>(vault_->state_folder(), key, revoked_elsewhere_);
  for (Credential& credential : credentials) {
    credential.tokens = tokens;
    const Credential* earlier = credential_named(before, credential.spec.name);
    if (earlier != nullptr) inherit_phantoms(credential, *earlier);
  }
  return credentials;
}

Result<Credential> Sources::load_one(const CredentialSpec& spec, const Web& web,
                                     const Credential* earlier) {
  if (earlier != nullptr && earlier->fault) earlier = nullptr;
  EGRET_ASSIGN(Grant stored, fetch(spec, web, earlier));
  if (const Status usable = check_minting_secret(spec, stored); !usable) {
    return error("credential {} cannot be used: {}", spec.name, usable.error().message);
  }
  Credential credential = credential_from(spec, stored);
  if (spec.is_minted() || spec.source.is_remote())
    add_lease(credential, std::move(stored), web, earlier);
  return credential;
}

Result<Grant> Sources::fetch(const CredentialSpec& spec, const Web& web,
                             const Credential* earlier) {
  Grant kept = earlier != nullptr ? values_of(*earlier) : Grant();
  if (earlier != nullptr && !has_source(spec, std::not_fn(is_read_once))) return kept;
  if (earlier == nullptr && live_ && has_source(spec, is_pipe_or_device)) {
    return error("credential {} comes from a pipe or a device, which is read only at the start",
                 spec.name);
  }
  EGRET_ASSIGN(Grant stored,
               reader_for(web, !live_)
                   .read(spec, logins_.contains(spec.name), earlier != nullptr ? &kept : nullptr));

  // An agent that replaced the file could have its own key sent, or by a link any file of the
  // host's.
  const auto is_suspect = [this](const Source& source) {
    return source.kind == Source::Kind::file && reach_.may_have_written(source.name);
  };
  const bool unchanged =
      earlier != nullptr && earlier->has_same_values(credential_from(spec, stored));
  if (!live_ || unchanged || !has_source(spec, is_suspect)) return stored;
  return error(
      "the file of credential {} has changed where a run could write, so the agent may have "
      "changed or read it; keep it in the vault or outside the workspace",
      spec.name);
}

void Sources::add_lease(Credential& credential, Grant stored, const Web& web,
                        const Credential* earlier) {
  const CredentialSpec& spec = credential.spec;
  const auto held = std::make_shared<const Grant>(std::move(stored));
  std::shared_ptr<const Session> session;
  Lease::Renewal renewal;
  if (spec.mint.refreshes) {
    const auto& memory = memory_of(spec.name);
    memory->store = session_stores_ ? session_stores_(spec.name, (*held)[Role::refresh_token])
                                    : sessions_in(vault_, spec.name);
    session = std::make_shared<const Session>(spec, Secret::locked((*held)[Role::client_secret]),
                                              memory->store, web, memory);
    renewal = [session](const Grant* refused) { return session->renew(refused); };
  } else if (spec.is_minted()) {
    renewal = [spec, held, web](const Grant*) { return mint_token(spec, *held, web); };
  } else {
    renewal = [spec, reader = reader_for(web, false)](const Grant*) { return reader.read(spec); };
  }
  credential.lease = std::make_shared<Lease>(
      errands_, std::move(renewal), spec.is_minted() ? longest_use_of_token : spec.source.cache);

  if (earlier != nullptr && earlier->lease) credential.lease->share_patience_with(*earlier->lease);
  if (earlier != nullptr && earlier->has_same_values(credential)) {
    if (earlier->lease && earlier->spec.recipe == spec.recipe)
      credential.lease->take_over_from(*earlier->lease);
  } else if (!spec.is_minted()) {
    credential.lease->hold(held);
  }
  if (session && logins_.contains(spec.name)) {
    credential.login = std::make_shared<Login>(session, credential.lease, errands_);
  }
}

Result<Secret> Sources::read_own(const CredentialSpec& spec, const Web& web, const Secret* kept) {
  vault_->forget_if_unusable();
  const Credential earlier{spec, Secret(kept != nullptr ? kept->reveal() : "")};
  EGRET_ASSIGN(const Grant stored, fetch(spec, web, kept != nullptr ? &earlier : nullptr));
  return Secret::locked(stored[Role::main]);
}

std::vector<Credential> Sources::at_hand(const std::vector<CredentialSpec>& specs) {
  std::vector<Credential> credentials;
  for (const CredentialSpec& spec : specs) {
    if (has_source(spec, is_read_once)) continue;
    if (const auto stored = reader_for({}, true).read(spec)) {
      credentials.push_back(credential_from(spec, *stored));
    }
  }
  return credentials;
}

std::vector<Path> Sources::files_behind(const std::vector<CredentialSpec>& specs) const {
  const Path& state = vault_->state_folder();
  std::vector<Path> files;
  if (!specs.empty()) files.push_back(TokenBook::revocations_in(state));
  for (const CredentialSpec& spec : specs) {
    for (const auto& [role, source] : spec.sources()) {
      if (source.kind == Source::Kind::vault) files.push_back(Store::file_in(state));
      if (source.kind == Source::Kind::file && !is_pipe_or_device(source))
        files.emplace_back(source.name);
    }
  }
  return files;
}

}  // namespace egret::vault
