#include "vault/sources.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "base/text.h"
#include "vault/credential.h"
#include "vault/name.h"
#include "vault/phantom.h"
#include "vault/secret_text.h"
#include "vault/store.h"

namespace egret::vault {
namespace {

Result<Secret> value_from_variable(const CredentialSpec& spec) {
  const std::string& name = spec.source.name;
  const char* bytes = std::getenv(name.c_str());
  if (bytes == nullptr || *bytes == '\0') {
    return error("credential {0} has no value: {1} is not set. Set it with `export {1}=...`",
                 spec.name, name);
  }
  return parse_value(bytes, fmt::format("the value of credential {} in ${}", spec.name, name));
}

Result<Secret> value_from_file(const CredentialSpec& spec, int flags) {
  const Path file = spec.source.name;
  const auto opened = open_file(file, O_RDONLY | O_NOCTTY | flags);
  const auto bytes =
      opened ? read_secret(opened->get(), "the file", max_secret_size) : opened.error();
  // `file:` may be followed by the key itself, by mistake.
  const std::string shown =
      resembles_secret(file.filename().native()) ? "its file" : printable(file.native());
  if (!bytes) {
    return error(
        "credential {} has no value: cannot read {}: {}. Save the value there, or change `source`",
        spec.name, shown, std::generic_category().message(bytes.error().code));
  }
  return parse_value(bytes->reveal(),
                     fmt::format("the value of credential {} in {}", spec.name, shown));
}

// Reading a pipe could wait for ever, and would use the value up.
bool is_pipe_or_device(const Source& source) {
  std::error_code ignored;
  return source.kind == Source::Kind::file && std::filesystem::is_other(source.name, ignored);
}

void inherit_phantoms(Credential& credential, const Credential& earlier) {
  credential.former_phantoms = earlier.former_phantoms;
  credential.former_phantoms.push_back(earlier.phantom);
  std::erase(credential.former_phantoms, credential.phantom);
}

}  // namespace

std::size_t count_faults(std::span<const Credential> credentials) {
  const auto has_fault = [](const Credential& credential) { return credential.fault.has_value(); };
  return static_cast<std::size_t>(std::ranges::count_if(credentials, has_fault));
}

const Credential* credential_named(std::span<const Credential> credentials, std::string_view name) {
  const auto found = std::ranges::find(credentials, name, [](const Credential& credential) {
    return std::string_view(credential.spec.name);
  });
  return found == credentials.end() ? nullptr : &*found;
}

Result<std::vector<Credential>> Sources::load(const std::vector<CredentialSpec>& specs,
                                              std::string_view agent,
                                              std::span<const Credential> before) {
  std::vector<Credential> credentials;
  if (specs.empty()) return credentials;

  forget_unusable_vault();
  std::vector<Credential> failed;
  for (const CredentialSpec& spec : specs) {
    const Credential* earlier = credential_named(before, spec.name);
    const bool known = earlier != nullptr && earlier->spec.source.text() == spec.source.text();
    auto value = fetch(spec, known ? earlier : nullptr);
    if (value) {
      credentials.push_back({spec, std::move(*value)});
    } else if (known) {
      failed.push_back({spec, {}, earlier->phantom, earlier->former_phantoms, value.error()});
    } else {
      return value.error();
    }
  }
  EGRET_ASSIGN(const Secret key, load_phantom_key(state_folder_));
  EGRET_TRY(assign_phantoms(credentials, key, agent));
  for (Credential& credential : credentials) {
    const Credential* earlier = credential_named(before, credential.spec.name);
    if (earlier != nullptr) inherit_phantoms(credential, *earlier);
  }
  std::ranges::move(failed, std::back_inserter(credentials));
  return credentials;
}

std::vector<Credential> Sources::at_hand(const std::vector<CredentialSpec>& specs) {
  std::vector<Credential> credentials;
  for (const CredentialSpec& spec : specs) {
    if (is_pipe_or_device(spec.source)) continue;
    if (auto value = fetch(spec)) credentials.push_back({spec, std::move(*value)});
  }
  return credentials;
}

std::vector<Path> Sources::files_behind(const std::vector<CredentialSpec>& specs) const {
  std::vector<Path> files;
  for (const CredentialSpec& spec : specs) {
    const Source& source = spec.source;
    if (source.kind == Source::Kind::vault) files.push_back(Store::file_in(state_folder_));
    if (source.kind == Source::Kind::file && !is_pipe_or_device(source)) {
      files.emplace_back(source.name);
    }
  }
  return files;
}

void Sources::forget_unusable_vault() {
  if (store_ && (!*store_ || !(*store_)->is_current())) store_.reset();
}

void Sources::go_live(PasswordSource password, FileTest agent_may_have_written) {
  password_ = std::move(password);
  agent_may_have_written_ = std::move(agent_may_have_written);
}

Result<Secret> Sources::fetch(const CredentialSpec& spec, const Credential* earlier) {
  if (spec.source.kind == Source::Kind::env) return value_from_variable(spec);
  if (spec.source.kind == Source::Kind::vault) return value_from_vault(spec);
  return agent_may_have_written_ ? value_from_file_while_live(spec, earlier)
                                 : value_from_file(spec, 0);
}

// An agent that replaced the file could have its own key sent, or by a link any file of the host's.
Result<Secret> Sources::value_from_file_while_live(const CredentialSpec& spec,
                                                   const Credential* earlier) const {
  const bool had_value = earlier != nullptr && !earlier->fault;
  if (is_pipe_or_device(spec.source)) {
    if (had_value) return Secret(earlier->value.reveal());
    return error("credential {} comes from a pipe or a device, which is read only at the start",
                 spec.name);
  }
  EGRET_ASSIGN(Secret value, value_from_file(spec, O_NONBLOCK));
  const bool unchanged = had_value && value.reveal() == earlier->value.reveal();
  if (unchanged || !agent_may_have_written_(spec.source.name)) return value;
  return error(
      "the file of credential {} has changed where a run could write, so the agent may have "
      "changed or read it; keep it in the vault or outside the workspace",
      spec.name);
}

Result<Secret> Sources::value_from_vault(const CredentialSpec& spec) {
  const std::string& name = spec.source.name;
  const Error absent =
      error("credential {} has no value in the vault; store it with `egret vault add {}`",
            spec.name, name);
  if (!Store::exists(state_folder_)) return absent;
  if (!store_) store_.emplace(Store::open(state_folder_, password_));
  Result<Store>& store = *store_;
  if (!store) return store.error();

  EGRET_ASSIGN(auto entry, store->find(name));
  if (!entry) return absent;
  if (!entry->value) return damaged_entry(name);
  EGRET_TRY(check_value(*entry->value, "the vault's entry " + name));
  return std::move(*entry->value);
}

Result<std::vector<Credential>> load_credentials(const std::vector<CredentialSpec>& specs,
                                                 const Path& state_folder, std::string_view agent,
                                                 const PasswordSource& password) {
  return Sources(state_folder, password).load(specs, agent);
}

std::vector<Credential> credentials_at_hand(const std::vector<CredentialSpec>& specs,
                                            const Path& state_folder,
                                            const PasswordSource& password) {
  return Sources(state_folder, password).at_hand(specs);
}

}  // namespace egret::vault
