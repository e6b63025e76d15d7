#include "cli/sharing/commands.h"

#include <memory>

#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/policy_reader.h"
#include "cli/sharing/base_policy.h"
#include "cli/sharing/schema.h"
#include "cli/sharing/signatures.h"

namespace egret::cli {
namespace {

using NamedFile = std::optional<std::string>;

// By default in the state folder, which no sandbox shows.
Result<Path> private_key_path(const NamedFile& named) {
  if (named && named->empty()) return error("--key needs a file's name");
  if (named) {
    std::error_code failure;
    Path path = std::filesystem::absolute(*named, failure);
    if (failure) return errno_error(failure.value(), "cannot find the current folder");
    return path;
  }
  EGRET_ASSIGN(const Path state, open_state_folder());
  return state / "policy.key";
}

Result<audit::SigningKey> read_private_key(const Path& path) {
  constexpr std::size_t max_key_bytes = 65536;
  const auto pem = read_secret_file(path, max_key_bytes);
  if (!pem && pem.error().code == ENOENT) {
    return error("there is no key at {}; run `egret policy keygen`, or name one with --key",
                 shown_path(path));
  }
  if (!pem) return pem.error();
  auto key = audit::SigningKey::from_pem(*pem);
  if (!key) return error("{} cannot sign: {}", shown_path(path), key.error().message);
  return key;
}

Result<int> make_policy_key(const NamedFile& named) {
  EGRET_ASSIGN(const Path path, private_key_path(named));
  EGRET_ASSIGN(const Secret pem, audit::SigningKey::make_pem());
  const bool is_there = ::access(path.c_str(), F_OK) == 0;
  EGRET_ASSIGN(const bool made,
               is_there ? Result<bool>(false) : create_file_once(path, pem.reveal()));
  EGRET_ASSIGN(const auto key, read_private_key(path));
  say("{} {}; its public key, for `signers` in a base policy, is:",
      made ? "wrote a private key to" : "kept the private key in", shown_path(path));
  print_line(key.public_key());
  return exit_success;
}

Result<int> sign_named_policy(const Globals& globals, const NamedFile& named) {
  EGRET_ASSIGN(const Path path, private_key_path(named));
  EGRET_ASSIGN(const auto key, read_private_key(path));
  EGRET_ASSIGN(const PolicyFile policy, load_policy_to_sign(globals));
  for (const auto& warning : policy.warnings) say("warning: {}", warning);
  if (named && (is_within(path.lexically_normal(), policy.path->parent_path()) ||
                agent_could_write_in(path.parent_path())))
    say("warning: an agent may be able to read {}; keep the key elsewhere", shown_path(path));
  EGRET_TRY(sign_policy(policy, key));
  say("wrote {}, which covers {}, with the key {}", shown_path(signature_path(policy)),
      counted(policy.snapshot.files.size(), "file"), key.public_key());
  return exit_success;
}

// One signature is needed for each list.
Result<std::vector<std::vector<std::string>>> signers_to_demand(std::vector<std::string> typed) {
  for (std::string& key : typed) {
    key = to_lower(trim(key));
    if (!audit::is_public_key(key))
      return error(
          "--signer takes a public key: the 64 hex digits that `egret policy keygen` prints");
  }
  std::vector<std::vector<std::string>> lists;
  if (!typed.empty()) lists.push_back(std::move(typed));
  EGRET_ASSIGN(const Bases bases, lists.empty() ? load_bases() : Bases());
  for (const auto& base : bases) {
    if (!base->signers.empty()) lists.push_back(base->signers);
  }
  if (lists.empty()) return error("no base policy has `signers`; name a public key with --signer");
  return lists;
}

Result<int> verify_named_policy(const Globals& globals, const std::vector<std::string>& typed) {
  EGRET_ASSIGN(const auto lists, signers_to_demand(typed));
  EGRET_ASSIGN(const PolicyFile policy, load_policy_alone(globals));
  std::vector<std::string> signers;
  for (const auto& keys : lists) {
    auto signer = signer_among(policy, keys);
    if (!signer) {
      complain(signer.error().message);
      return exit_negative;
    }
    signers.push_back(std::move(*signer));
  }
  cli::print("{} is signed by {}", shown_path(*policy.path), fmt::join(signers, " and "));
  return exit_success;
}

void print_base(const BasePolicy& base) {
  for (const auto& warning : base.file.warnings) say("warning: {}", warning);
  print_line(base.summary());
  using policy::Verdict;
  for (const Verdict verdict : {Verdict::deny, Verdict::ask, Verdict::allow}) {
    for (const policy::Rule* rule : base.file.policy.listed(verdict)) {
      if (rule->preset().empty()) print("  {:<8}{}", name_of(verdict), printable(rule->text()));
    }
  }
  for (const policy::Preset& preset : base.file.policy.presets)
    print("  {:<8}preset:{}", "allow", preset.name);
  for (const std::string& key : base.signers) print("  {:<8}{}", "signer", key);
  if (!base.denied_keys.empty())
    cli::print("  no project may use {}", fmt::join(base.denied_keys, ", "));
}

Result<int> show_bases(const NamedFile& named) {
  if (named) {
    std::error_code ignored;  // The file is then not found.
    EGRET_ASSIGN(const BasePolicy base, read_base(std::filesystem::absolute(*named, ignored)));
    print_base(base);
    return exit_success;
  }
  EGRET_ASSIGN(const Bases bases, load_bases());
  for (const auto& base : bases) print_base(*base);
  if (bases.empty()) say("no base policy applies: there is no {}", machine_base_file);
  return bases.empty() ? exit_negative : exit_success;
}

Result<int> print_schema(const Globals& /*globals*/) {
  print_line(trim(policy_schema()));
  return exit_success;
}

}  // namespace

std::vector<Command> with_sharing_commands(std::vector<Command> others) {
  const auto file = std::make_shared<NamedFile>();
  const auto signers = std::make_shared<std::vector<std::string>>();
  const Parameter key{"--key", file.get(),
                      "The private key (default: policy.key in the state folder)", "FILE"};
  others.push_back({.name = "base",
                    .summary = "Show the base policies in force, or check a file that is to be one",
                    .parameters = {{"FILE", file.get(), "A base policy to check"}},
                    .run = [file](const Globals&) { return show_bases(*file); }});
  others.push_back({.name = "keygen",
                    .summary = "Make a key for signing policies, and print its public key",
                    .parameters = {key},
                    .run = [file](const Globals&) { return make_policy_key(*file); }});
  others.push_back(
      {.name = "sign",
       .summary = "Sign the policy and the files that it refers to",
       .parameters = {key},
       .run = [file](const Globals& globals) { return sign_named_policy(globals, *file); }});
  others.push_back(
      {.name = "verify",
       .summary = "Check the policy's signature",
       .parameters = {{"--signer", signers.get(),
                       "A public key to accept (default: the base policy's signers)", "KEY"}},
       .run = [signers](const Globals& globals) {
         return verify_named_policy(globals, *signers);
       }});
  others.push_back({.name = "schema",
                    .summary = "Print the JSON Schema of a policy, for editors",
                    .run = print_schema});
  return others;
}

}  // namespace egret::cli
