#include <memory>

#include "audit/head.h"
#include "base/environment.h"
#include "cli/audit_proof.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

Result<int> print_log_head(bool only_key) {
  EGRET_ASSIGN(const Path state, state_folder());
  EGRET_ASSIGN(const std::string line, audit::make_head(state));
  EGRET_ASSIGN(const audit::Head head, audit::Head::parse(line));
  print_line(only_key ? head.key : line);
  return exit_success;
}

}  // namespace

Command audit_head_command() {
  const auto only_key = std::make_shared<bool>(false);
  return {.name = "head",
          .summary = "Print the log's signed head and public key, to keep elsewhere",
          .parameters = {{"--key", only_key.get(), "Print only the public key"}},
          .run = [only_key](const Globals&) { return print_log_head(*only_key); }};
}

}  // namespace egret::cli
