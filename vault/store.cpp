#include "vault/store.h"

#include <sys/stat.h>

#include <fmt/chrono.h>

#include <ctime>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "vault/cipher.h"
#include "vault/key_keeper.h"

namespace egret::vault {
namespace {

using Access = Database::Access;
using Blob = Database::Blob;

constexpr std::int64_t application_id = 0x65677276;  // "egrv"
constexpr std::int64_t format_version = 1;
constexpr std::size_t salt_size = 16;
constexpr std::string_view verifier_context = "egret vault 1 verifier";

// What it takes to derive the key and to recognise it.
struct Header {
  KeyCost cost;
  std::string salt;
  std::string verifier;  // Nothing, sealed under the key.

  // Needs no password, and so tells a damaged header from a wrong password.
  std::string checksum() const {
    return sha256(fmt::format("{},{},{},{},{}", cost.memory_kib, cost.passes, cost.lanes,
                              to_hex(salt), to_hex(verifier)))
        .hex();
  }
};

struct FreshKey {
  Header header;
  Secret key;
};

bool may_exist(const Path& file) {
  struct stat info {};
  return ::lstat(file.c_str(), &info) == 0 || errno != ENOENT;
}

// SQLite would play the journal of a vault that was moved away into a new one.
Status refuse_stray_journal(const Path& file) {
  const Path journal = file.native() + "-journal";
  if (!may_exist(journal) || may_exist(file)) return {};
  return error("{} belongs to a vault that is no longer here; move it beside that, or delete it",
               printable(journal.native()));
}

Result<FreshKey> make_key(const Secret& password) {
  FreshKey fresh{.header = {.salt = std::string(salt_size, '\0')}};
  fill_random(fresh.header.salt);
  EGRET_ASSIGN(fresh.key, derive_key(password, fresh.header.salt, fresh.header.cost));
  EGRET_ASSIGN(fresh.header.verifier, seal(fresh.key, Secret(), verifier_context));
  return fresh;
}

Status create_tables(Database& database) {
  EGRET_TRY(database.run(fmt::format("PRAGMA application_id = {}", application_id)));
  EGRET_TRY(database.run(fmt::format("PRAGMA user_version = {}", format_version)));
  EGRET_TRY(
      database.run("CREATE TABLE header (memory_kib INTEGER NOT NULL, passes INTEGER NOT NULL, "
                   "lanes INTEGER NOT NULL, salt BLOB NOT NULL, verifier BLOB NOT NULL, "
                   "checksum TEXT NOT NULL)"));
  EGRET_TRY(
      database.run("CREATE TABLE entries (name TEXT PRIMARY KEY, updated TEXT NOT NULL, "
                   "sealed BLOB NOT NULL) WITHOUT ROWID"));
  return {};
}

Status check_format(Database& database) {
  EGRET_ASSIGN(const auto application, database.number("PRAGMA application_id"));
  EGRET_ASSIGN(const auto version, database.number("PRAGMA user_version"));
  if (application == application_id && version > format_version) {
    return error("the vault {} was written by a newer version of egret (format {}); upgrade egret",
                 database.shown_name(), version);
  }
  EGRET_TRY(database.check_integrity());
  if (application != application_id || version != format_version) {
    return database.damaged("it is some other kind of database");
  }
  return {};
}

Status write_header(Database& database, const Header& header) {
  EGRET_TRY(database.run("DELETE FROM header"));
  EGRET_TRY(database.run("INSERT INTO header VALUES (?, ?, ?, ?, ?, ?)",
                         {header.cost.memory_kib, header.cost.passes, header.cost.lanes,
                          Blob{header.salt}, Blob{header.verifier}, header.checksum()}));
  return {};
}

Result<Header> read_header(Database& database) {
  EGRET_ASSIGN(
      const auto rows,
      database.run("SELECT memory_kib, passes, lanes, salt, verifier, checksum FROM header"));
  if (rows.size() != 1) return database.damaged("its header is missing");
  const auto& row = rows.front();
  const auto number = [&row](std::size_t column) {
    return parse_number<std::int64_t>(row[column]).value_or(0);
  };
  Header header{{number(0), number(1), number(2)}, row[3], row[4]};
  if (header.checksum() != row[5]) return database.damaged("its header has been changed");
  if (!header.cost.within_bounds() || header.salt.size() != salt_size) {
    return database.damaged("its key's settings are out of range");
  }
  return header;
}

Result<Header> read_checked_header(Database& database) {
  EGRET_TRY(check_format(database));
  EGRET_TRY(database.run("SELECT name, updated, sealed FROM entries LIMIT 0"));
  return read_header(database);
}

// Binds a value to its row: moved to another name, it no longer decrypts.
std::string entry_context(std::string_view name, std::string_view updated) {
  return fmt::format("egret vault 1 entry,{}:{},{}", name.size(), name, updated);
}

Status write_entry(Database& database, const Secret& key, std::string_view name,
                   std::string_view updated, const Secret& value) {
  EGRET_ASSIGN(const std::string sealed, seal(key, value, entry_context(name, updated)));
  EGRET_TRY(database.run("REPLACE INTO entries VALUES (?, ?, ?)", {name, updated, Blob{sealed}}));
  return {};
}

Store::Entry decrypt_row(const Database::Row& row, const Secret& key) {
  return {row[0], row[1], unseal(key, row[2], entry_context(row[0], row[1]))};
}

Result<std::vector<Store::Entry>> read_entries(Database& database, const Secret& key) {
  EGRET_ASSIGN(const auto rows,
               database.run("SELECT name, updated, sealed FROM entries ORDER BY name"));
  std::vector<Store::Entry> entries;
  entries.reserve(rows.size());
  for (const auto& row : rows) entries.push_back(decrypt_row(row, key));
  return entries;
}

Status reencrypt(Database& database, const Secret& old_key, const FreshKey& fresh) {
  EGRET_ASSIGN(const auto entries, read_entries(database, old_key));
  for (const auto& entry : entries) {
    if (!entry.value) return damaged_entry(entry.name);
    EGRET_TRY(write_entry(database, fresh.key, entry.name, entry.updated, *entry.value));
  }
  return write_header(database, fresh.header);
}

std::string time_of_update() {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
}

Result<bool> delete_entry(Database& database, std::string_view name) {
  EGRET_ASSIGN(const auto rows,
               database.run("DELETE FROM entries WHERE name = ? RETURNING name", {name}));
  return !rows.empty();
}

}  // namespace

Store::Store(Database database, const Secret& key, std::string salt)
    : database_(std::move(database)), key_(Secret::locked(key.reveal())), salt_(std::move(salt)) {}

Path Store::file_in(const Path& state_folder) { return state_folder / "vault.db"; }

bool Store::exists(const Path& state_folder) { return may_exist(file_in(state_folder)); }

Result<Store> Store::open(const Path& state_folder, const PasswordSource& password) {
  return open(state_folder, password, std::nullopt);
}

Result<Store> Store::open_unlocked(const Path& state_folder, const PasswordSource& password) {
  return open(state_folder, password, key_from_keeper(state_folder));
}

Result<Store> Store::open(const Path& state_folder, const PasswordSource& password,
                          std::optional<Secret> likely_key) {
  EGRET_ASSIGN(Database database, Database::open(file_in(state_folder)));
  Header header;
  EGRET_TRY(database.transaction(Access::read, [&]() -> Status {
    EGRET_ASSIGN(header, read_checked_header(database));
    return {};
  }));
  if (likely_key && unseal(*likely_key, header.verifier, verifier_context)) {
    return Store(std::move(database), *likely_key, std::move(header.salt));
  }
  EGRET_ASSIGN(const Secret given, password());
  EGRET_ASSIGN(const Secret key, derive_key(given, header.salt, header.cost));
  if (!unseal(key, header.verifier, verifier_context)) {
    return error("wrong password for the vault {}", database.shown_name());
  }
  return Store(std::move(database), key, std::move(header.salt));
}

Result<Store> Store::create(const Path& state_folder, const Secret& password) {
  // The file appears complete, so an empty or partial one is always damage, never a new vault.
  const Path file = file_in(state_folder);
  EGRET_TRY(refuse_stray_journal(file));
  EGRET_ASSIGN(FreshKey fresh, make_key(password));
  EGRET_ASSIGN(Database draft, Database::draft(file));
  EGRET_TRY(create_tables(draft));
  EGRET_TRY(write_header(draft, fresh.header));
  EGRET_ASSIGN(const std::string image, draft.image());
  EGRET_ASSIGN(const bool created, create_file_once(file, image));
  if (!created) return open(state_folder, [&password] { return Secret(password.reveal()); });

  EGRET_ASSIGN(Database database, Database::open(file));
  return Store(std::move(database), fresh.key, std::move(fresh.header.salt));
}

Status Store::while_current(Access access, const std::function<Status()>& work) {
  return database_.transaction(access, [&]() -> Status {
    EGRET_ASSIGN(const Header header, read_header(database_));
    if (header.salt != salt_) {
      return error("the vault's password was changed a moment ago; try again with the new one");
    }
    return work();
  });
}

bool Store::is_current() {
  return !database_.has_moved() && while_current(Access::read, [] { return Status(); });
}

Result<std::vector<Store::Entry>> Store::entries() {
  std::vector<Entry> all;
  EGRET_TRY(while_current(Access::read, [&]() -> Status {
    EGRET_ASSIGN(all, read_entries(database_, key_));
    return {};
  }));
  return all;
}

Result<std::optional<Store::Entry>> Store::find(std::string_view name) {
  std::optional<Entry> found;
  EGRET_TRY(while_current(Access::read, [&]() -> Status {
    EGRET_ASSIGN(const auto rows,
                 database_.run("SELECT name, updated, sealed FROM entries WHERE name = ?", {name}));
    if (!rows.empty()) found = decrypt_row(rows.front(), key_);
    return {};
  }));
  return found;
}

Result<bool> Store::put(std::string_view name, const Secret& value) {
  bool existed = false;
  EGRET_TRY(while_current(Access::write, [&]() -> Status {
    EGRET_ASSIGN(existed, delete_entry(database_, name));
    return write_entry(database_, key_, name, time_of_update(), value);
  }));
  return existed;
}

Status Store::put_all(const std::map<std::string, Secret>& values) {
  return while_current(Access::write, [&]() -> Status {
    for (const auto& [name, value] : values) {
      EGRET_TRY(write_entry(database_, key_, name, time_of_update(), value));
    }
    return {};
  });
}

Result<bool> Store::remove(std::string_view name) {
  bool existed = false;
  const auto remove_both = [&]() -> Status {
    EGRET_TRY(delete_entry(database_, session_entry(name)));
    EGRET_ASSIGN(existed, delete_entry(database_, name));
    return {};
  };
  EGRET_TRY(while_current(Access::write, remove_both));
  return existed;
}

Status Store::rekey(const Secret& password) {
  EGRET_ASSIGN(FreshKey fresh, make_key(password));
  EGRET_TRY(while_current(Access::write, [&] { return reencrypt(database_, key_, fresh); }));
  key_ = Secret::locked(fresh.key.reveal());
  salt_ = std::move(fresh.header.salt);
  return {};
}

Error damaged_entry(std::string_view name) {
  return error(
      "the vault's entry {0} is damaged: it does not decrypt. Replace it with "
      "`egret vault add {1}`, or remove it with `egret vault delete {1}`",
      printable(name), printable(shell_quote(name)));
}

}  // namespace egret::vault
