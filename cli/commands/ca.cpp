#include "base/environment.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "tls-mitm/authority.h"

namespace egret::cli {
namespace {

Result<int> print_ca(const Globals& /*globals*/) {
  EGRET_ASSIGN(const Path state, open_state_folder());
  EGRET_ASSIGN(const auto authority, tls::Authority::open(state));
  print_line(trim(authority.certificate_pem()));
  return exit_success;
}

}  // namespace

Command ca_command() {
  return {.name = "ca", .summary = "Print the CA certificate that clients trust", .run = print_ca};
}

}  // namespace egret::cli
