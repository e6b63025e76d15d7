#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/fleet/access.h"
#include "cli/keyring.h"

namespace egret::cli {
namespace {

Result<int> print_ca(const Globals& globals) {
  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(const auto key_file, fleet_key_file(globals));
  EGRET_ASSIGN(const Keyring keys, Keyring::open(state, key_file));
  EGRET_ASSIGN(const auto authority, keys.authority());
  print_line(trim(authority.certificate_pem()));
  return exit_success;
}

}  // namespace

Command ca_command() {
  return {.name = "ca", .summary = "Print the CA certificate that clients trust", .run = print_ca};
}

}  // namespace egret::cli
