#include "vault/source_reader.h"

#include <fcntl.h>

#include <cstdlib>
#include <system_error>

#include "base/text.h"
#include "vault/aws_keys.h"
#include "vault/hashicorp.h"
#include "vault/name.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

// What a source holds, or why it holds nothing.
struct Reading {
  Secret bytes;
  std::string what;  // For errors about the bytes.
  std::optional<Error> absence;
};

Reading read_variable(const std::string& credential, const std::string& name) {
  const char* bytes = std::getenv(name.c_str());
  if (bytes == nullptr || *bytes == '\0') {
    return {.absence =
                error("credential {0} has no value: {1} is not set. Set it with `export {1}=...`",
                      credential, name)};
  }
  return {Secret(bytes), fmt::format("the value of credential {} in ${}", credential, name)};
}

Result<Reading> read_source_file(const std::string& credential, const Path& file, bool attended) {
  const auto opened = open_file(file, O_RDONLY | O_NOCTTY | (attended ? 0 : O_NONBLOCK));
  auto bytes = opened ? read_secret(opened->get(), "the file", max_secret_size) : opened.error();
  // `file:` may be followed by the key itself, by mistake.
  const std::string shown =
      resembles_secret(file.filename().native()) ? "its file" : printable(file.native());
  if (!bytes) {
    return error(
        "credential {} has no value: cannot read {}: {}. Save the value there, or change `source`",
        credential, shown, std::generic_category().message(bytes.error().code));
  }
  return Reading{std::move(*bytes),
                 fmt::format("the value of credential {} in {}", credential, shown)};
}

Result<Reading> read_vault_entry(const CredentialSpec& spec, const std::string& name,
                                 SharedVault& vault) {
  EGRET_ASSIGN(auto value, vault.find(name));
  if (value) return Reading{std::move(*value), "the vault's entry " + name};
  const bool by_login = spec.mint.refreshes && name == spec.name;
  return Reading{
      .absence = error(
          "credential {} has no value in the vault; store it with `egret vault add {}`{}",
          spec.name, name, by_login ? ", or log in with `egret run --login " + name + "`" : "")};
}

Result<Reading> read_source(const SourceReader& reader, const CredentialSpec& spec,
                            const Source& source, bool whole) {
  if (source.kind == Source::Kind::env) return read_variable(spec.name, source.name);
  if (source.kind == Source::Kind::vault) return read_vault_entry(spec, source.name, *reader.vault);
  if (source.kind == Source::Kind::file)
    return read_source_file(spec.name, source.name, reader.ways.attended);

  const bool is_command = source.kind == Source::Kind::command;
  auto bytes = is_command ? run_source_command(source, reader.ways)
                          : read_hashicorp(source, reader.web, whole);
  if (!bytes) return error("credential {} has no value: {}", spec.name, bytes.error().message);
  // `pass` and its kin print notes after the first line.
  if (is_command && !whole) bytes->truncate(bytes->reveal().find('\n'));
  return Reading{std::move(*bytes),
                 fmt::format("what the source of credential {} gave", spec.name)};
}

// A credential of another name than AWS may still be stored under the usual ones.
Result<std::map<Role, Source>> sources_to_read(const CredentialSpec& spec, SharedVault& vault) {
  auto sources = spec.sources();
  if (spec.type != Type::aws_sigv4 || spec.source.kind != Source::Kind::vault) return sources;
  EGRET_ASSIGN(const auto own, vault.find(sources.at(Role::key_id).name));
  EGRET_ASSIGN(const auto usual, vault.find("AWS_ACCESS_KEY_ID"));
  if (own || !usual) return sources;
  return CredentialSpec{.type = spec.type, .source = {Source::Kind::vault, "AWS"}}.sources();
}

}  // namespace

bool is_pipe_or_device(const Source& source) {
  std::error_code ignored;
  return source.kind == Source::Kind::file && std::filesystem::is_other(source.name, ignored);
}

bool is_read_once(const Source& source) { return source.is_remote() || is_pipe_or_device(source); }

Result<Grant> SourceReader::read(const CredentialSpec& spec, bool may_lack_login,
                                 const Grant* kept) const {
  EGRET_ASSIGN(const auto sources, sources_to_read(spec, *vault));
  const bool all_in_one = spec.type == Type::aws_sigv4 && sources.size() == 1;
  Grant grant;
  for (const auto& [role, source] : sources) {
    if (kept != nullptr && is_read_once(source)) {
      grant.set(role, (*kept)[role]);
      continue;
    }
    const bool is_key = role == Role::private_key;
    EGRET_ASSIGN(const Reading reading, read_source(*this, spec, source, all_in_one || is_key));
    const bool optional =
        role == Role::session_token || (role == Role::refresh_token && may_lack_login);
    if (reading.absence && optional) continue;
    if (reading.absence) return *reading.absence;
    if (all_in_one) {
      auto keys = parse_aws_keys(reading.bytes.reveal(), spec.aws.profile);
      if (!keys) return error("credential {} has no value: {}", spec.name, keys.error().message);
      return keys;
    }
    const auto parse = is_key ? parse_value_or_document : parse_value;
    EGRET_ASSIGN(const Secret value, parse(reading.bytes.reveal(), reading.what));
    grant.set(role, value.reveal());
  }
  return grant;
}

}  // namespace egret::vault
