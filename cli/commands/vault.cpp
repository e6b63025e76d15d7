#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/duration.h"
#include "base/environment.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hidden_prompt.h"
#include "cli/open_vault.h"
#include "cli/password.h"
#include "vault/env_import.h"
#include "vault/key_keeper.h"
#include "vault/name.h"
#include "vault/secret_text.h"
#include "vault/shared_vault.h"
#include "vault/store.h"

namespace egret::cli {
namespace {

using vault::Store;

Result<Secret> read_vault_value(std::string_view name) {
  const std::string what = fmt::format("the value for {}", name);
  if (::isatty(STDIN_FILENO) == 1) {
    EGRET_ASSIGN(const Secret typed,
                 read_hidden_line(open_prompt_terminal(), fmt::format("Value for {}: ", name)));
    return vault::parse_value(typed.reveal(), what);
  }
  EGRET_ASSIGN(const Secret piped, read_secret(STDIN_FILENO, what, vault::max_secret_size));
  return vault::parse_value_or_document(piped.reveal(), what);
}

int report_missing_entry(std::string_view name) {
  if (vault::check_name(name)) {
    say("the vault has no entry {}; see `egret vault list`", name);
  } else {
    say("the vault has no entry of that name; see `egret vault list`");
  }
  return exit_negative;
}

Result<int> add_vault_entry(const std::string& name) {
  EGRET_TRY(vault::check_name(name));
  // The value comes first: a bad one then makes no vault, and a password manager at the other end
  // of the pipe has finished with the terminal before egret prompts on it.
  EGRET_ASSIGN(const Secret value, read_vault_value(name));
  EGRET_ASSIGN(Store store, open_or_create_vault());
  EGRET_ASSIGN(const bool replaced, store.put(name, value));
  say("{} {}", replaced ? "replaced" : "stored", name);
  for (const auto& doubt : vault::doubts_about(value, name)) say("warning: {}", doubt);
  return exit_success;
}

Result<int> import_env_file(const std::string& file, const std::optional<std::string>& only) {
  constexpr std::size_t max_env_file_size = std::size_t{4} << 20;
  if (only) EGRET_TRY(vault::check_name(*only));
  const std::string shown = printable(file);
  EGRET_ASSIGN(const Secret bytes, file == "-"
                                       ? read_secret(STDIN_FILENO, "stdin", max_env_file_size)
                                       : read_secret_file(file, max_env_file_size));
  auto found = vault::parse_env_file(bytes.reveal());
  if (!found) return error("{}:{}; nothing was stored", shown, found.error().message);
  std::erase_if(found->values, [&only](const auto& entry) { return only && entry.first != *only; });
  if (!only || found->values.empty()) {
    for (const std::string& why : found->skipped) say("skipped {}:{}", shown, why);
  }
  if (found->values.empty())
    return error("{} has no value{}", shown, only ? " for " + *only : " to store");

  EGRET_ASSIGN(Store store, open_or_create_vault());
  EGRET_ASSIGN(const auto before, store.entries());
  EGRET_TRY(store.put_all(found->values));
  for (const auto& [name, value] : found->values) {
    say("{} {}", std::ranges::count(before, name, &Store::Entry::name) > 0 ? "replaced" : "stored",
        name);
    for (const auto& doubt : vault::doubts_about(value, name)) say("warning: {}", doubt);
  }
  if (file != "-") say("{} still holds the values; delete it, or add it to `sandbox.hide`", shown);
  return exit_success;
}

void print_entries_as_json(const std::vector<Store::Entry>& entries) {
  for (const auto& entry : entries) {
    std::string line;
    JsonWriter(line)
        .text("name", entry.name)
        .text("updated", entry.updated)
        .boolean("damaged", !entry.value)
        .close();
    print_line(line);
  }
}

void print_entries_as_table(const std::vector<Store::Entry>& entries) {
  std::size_t width = 0;
  for (const auto& entry : entries) width = std::max(width, entry.name.size());
  for (const auto& entry : entries) {
    print("{:{}}  {}", printable(entry.name), width, entry.value ? entry.updated : "damaged");
  }
  if (entries.empty()) say("the vault is empty; store a value with `egret vault add NAME`");
}

Result<int> list_vault_entries(bool json) {
  EGRET_ASSIGN(auto store, open_existing_vault());
  std::vector<Store::Entry> entries;
  if (store) {
    EGRET_ASSIGN(entries, store->entries());
  }
  std::erase_if(entries, [](const Store::Entry& entry) {
    return entry.value && entry.name.ends_with(vault::session_suffix);
  });
  json ? print_entries_as_json(entries) : print_entries_as_table(entries);
  for (const auto& entry : entries) {
    if (!entry.value) return vault::damaged_entry(entry.name);
  }
  return exit_success;
}

Result<int> test_vault_entry(const std::string& name) {
  EGRET_ASSIGN(auto store, open_existing_vault());
  if (!store) return report_missing_entry(name);
  EGRET_ASSIGN(const auto entry, store->find(name));
  if (!entry) return report_missing_entry(name);
  if (!entry->value) return vault::damaged_entry(name);
  print("{} decrypts: {}", printable(name), counted(entry->value->size(), "byte"));
  return exit_success;
}

// Takes any name, so that an entry whose name is damaged can be removed too.
Result<int> delete_vault_entry(const std::string& name) {
  EGRET_ASSIGN(auto store, open_existing_vault());
  if (!store) return report_missing_entry(name);
  EGRET_ASSIGN(const bool removed, store->remove(name));
  if (!removed) return report_missing_entry(name);
  say("deleted {}", printable(name));
  return exit_success;
}

Result<Store> open_vault_by_password() {
  EGRET_ASSIGN(auto store, open_existing_vault(true));
  if (!store) return error("there is no vault yet; `egret vault add NAME` makes one");
  return std::move(*store);
}

Result<int> rekey_vault() {
  EGRET_ASSIGN(Store store, open_vault_by_password());
  EGRET_ASSIGN(const Secret password, next_vault_password());
  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(const Fd no_refreshes, vault::exclude_refreshes(state));
  EGRET_TRY(store.rekey(password));
  say("changed the vault's password");
  EGRET_TRY(vault::stop_key_keeper(state));
  return exit_success;
}

Result<int> unlock_vault(const std::string& duration) {
  const auto time = parse_duration(duration);
  if (!time) return error("--for: {}", time.error().message);
  if (time->count() == 0)
    return error("--for: that is no time at all; `egret vault lock` locks it");
  EGRET_ASSIGN(const Store store, open_vault_by_password());
  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_TRY(vault::start_key_keeper(state, store.key(), *time));
  say("unlocked the vault for {}", trim(duration));
  return exit_success;
}

Result<int> lock_vault() {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const bool was_unlocked, vault::stop_key_keeper(state));
  say("{}", was_unlocked ? "locked the vault" : "the vault was not unlocked");
  return exit_success;
}

Command vault_entry_command(std::string verb, std::string summary,
                            Result<int> (*action)(const std::string&)) {
  const auto name = std::make_shared<std::string>();
  return {.name = std::move(verb),
          .summary = std::move(summary),
          .parameters = {{"NAME", name.get(), "The entry's name, such as GITHUB_TOKEN"}},
          .run = [name, action](const Globals&) { return action(*name); }};
}

Command vault_add_command() {
  struct Options {
    std::optional<std::string> name;
    std::optional<std::string> value;
    std::optional<std::string> env_file;
  };
  const auto options = std::make_shared<Options>();
  const auto add = [options](const Globals&) -> Result<int> {
    if (options->value) {
      return error(
          "a value on the command line shows in `ps` and in the shell's history, so nothing was "
          "stored; give only the name, and pipe the value in or type it at the prompt");
    }
    if (options->env_file) return import_env_file(*options->env_file, options->name);
    if (!options->name) return error("NAME is required, as in `egret vault add GITHUB_TOKEN`");
    return add_vault_entry(*options->name);
  };
  return {.name = "add",
          .summary = "Store a value from stdin or a hidden prompt, or replace one",
          .parameters =
              {{"NAME", &options->name, "The entry's name, such as GITHUB_TOKEN"},
               // Declared to be refused: the parser would repeat a word that it does not expect.
               {"VALUE", &options->value, "Refused: others can see a command line"},
               {"--from-env-file", &options->env_file,
                "Store each value in a .env file, or only NAME's", "FILE"}},
          .run = add};
}

Command vault_unlock_command() {
  const auto duration = std::make_shared<std::optional<std::string>>();
  return {.name = "unlock",
          .summary = "Do without the password for a while",
          .parameters = {{"--for", duration.get(), "How long; by default 8h", "DURATION"}},
          .run = [duration](const Globals&) { return unlock_vault(duration->value_or("8h")); }};
}

Command vault_list_command() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "list",
          .summary = "List the entries' names, and when each was stored",
          .parameters = {{"--json", json.get(), "Print one JSON object a line"}},
          .run = [json](const Globals&) { return list_vault_entries(*json); }};
}

}  // namespace

Command vault_command() {
  return {.name = "vault",
          .summary = "Keep credentials, encrypted under a password",
          .subcommands = {
              vault_add_command(),
              vault_list_command(),
              vault_entry_command("test", "Check that an entry decrypts", test_vault_entry),
              vault_entry_command("delete", "Remove an entry", delete_vault_entry),
              {.name = "rekey",
               .summary = "Change the vault's password",
               .run = [](const Globals&) { return rekey_vault(); }},
              vault_unlock_command(),
              {.name = "lock",
               .summary = "Undo `unlock`",
               .run = [](const Globals&) { return lock_vault(); }},
          }};
}

}  // namespace egret::cli
