#include "cli/policy_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/handle.h"
#include "base/text.h"
#include "cli/environment/needs.h"
#include "cli/tunnel_check.h"
#include "config/secret_shapes.h"
#include "config/text_encoding.h"
#include "policy/advice.h"
#include "proxy/dlp/leak_finder.h"
#include "vault/name.h"

namespace egret::cli {
namespace {

constexpr std::size_t max_agent_name_bytes = 255;
constexpr std::size_t max_policy_warnings = 20;

Status check_top_level(const config::Node& root) {
  for (const char* key : {"signers", "project_settings"}) {
    if (root[key].present())
      return root[key].error(fmt::format("`{}` belongs in a base policy", key));
  }
  return root.expect_keys({"version",  "name",    "command",  "mode",   "include",
                           "allow",    "ask",     "deny",     "quiet",  "credentials",
                           "dlp",      "limits",  "approval", "alerts", "audit",
                           "commands", "sandbox", "upstream", "tests",  "fleet"});
}

Result<std::string> read_agent_name(const config::Node& node, const Path& folder) {
  if (node.is_blank()) return agent_named_after(folder);
  EGRET_ASSIGN(const std::string text, node.text());
  const std::string name(trim(text));
  if (name.empty() || name.size() > max_agent_name_bytes || printable(name) != name) {
    return node.error(fmt::format("a name is one line of 1 to {} bytes, such as `name: coder`",
                                  max_agent_name_bytes));
  }
  return name;
}

// No shell reads the command, so one line is split only where a shell would do nothing more.
Result<std::vector<std::string>> read_agent_command(const config::Node& node) {
  if (node.is_blank()) return std::vector<std::string>{};
  EGRET_ASSIGN(auto words, node.texts());
  if (node.is_scalar()) {
    const std::string line(trim(words.front()));
    if (line.find_first_of("\"'\\$`|&;<>()*?~\t\n") != std::string::npos) {
      return node.error(
          R"(no shell reads "command"; write it as a list, like [sh, -c, "make && make test"])");
    }
    words.clear();
    for (const auto word : split(line, ' ')) {
      if (!word.empty() || line.empty()) words.emplace_back(word);
    }
  }
  if (!words.empty() && words.front().empty()) {
    return node.error(R"("command" names no program; write one like [claude], or remove the key)");
  }
  return words;
}

Status check_canaries(const config::Node& node, const PolicyFile& file) {
  for (const std::string& canary : file.policy.dlp.canaries) {
    const auto uses_it = [&canary](const vault::CredentialSpec& spec) {
      return spec.variables.contains(canary) ||
             (canary.starts_with("~/") && spec.files.contains(canary.substr(2)));
    };
    if (!vault::is_reserved_name(canary) && std::ranges::none_of(file.credentials, uses_it))
      continue;
    return node.error(
        fmt::format("the sandbox or a credential needs {}; give the canary another name", canary));
  }
  return {};
}

// The host's server would answer in the service's place, and the agent would write to that.
Status check_service_ports(const config::Node& node, const sandbox::Settings& settings) {
  for (const sandbox::Service& service : settings.services) {
    if (std::ranges::count(settings.host_ports, service.port) == 0) continue;
    return node.error(fmt::format("port {} is in `host_ports` too; give {} another `port`",
                                  service.port, service.name));
  }
  return {};
}

// Each use replaces one, and its successor must be kept where all its users look.
Status check_refresh_tokens(const PolicyFile& file) {
  for (const vault::CredentialSpec& spec : file.credentials) {
    if (!spec.mint.refreshes) continue;
    const config::Node credential = file.document["credentials"][spec.name];
    if (file.fleet && !file.fleet->key_file)
      return credential.error("a fleet can share a refresh token only if it has a `key_file`");
    if (file.fleet || spec.source.kind == vault::Source::Kind::vault) continue;
    return credential["source"].error(
        "a refresh token is replaced when it is used, so it must be in the vault; remove `source`");
  }
  return {};
}

// Only the framing is checked here. Decoding a whole bundle would slow every start.
bool holds_pem_certificates(std::string_view text) {
  const Handle<BIO, BIO_free> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  bool found = false;
  char* name = nullptr;
  char* header = nullptr;
  unsigned char* data = nullptr;
  long length = 0;
  while (input && PEM_read_bio(input.get(), &name, &header, &data, &length) == 1) {
    found = found || std::string_view(name).ends_with("CERTIFICATE");
    OPENSSL_free(name);
    OPENSSL_free(header);
    OPENSSL_free(data);
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  return found && reached_end;
}

}  // namespace

// Before the keys are looked at: a newer version's keys are not misspellings.
Status check_policy_version(const config::Node& root) {
  const config::Node version = root["version"];
  if (!version.present() || version.one_of({"1", "1.0"})) return {};
  if (const auto number = version.integer(); number && *number > 1) {
    return version.error("this egret reads only `version: 1`; upgrade egret, or write that");
  }
  return version.error(R"("version" must be 1)");
}

// Goes by lines, since a secret in a comment is as easy for the agent to read as any other.
std::vector<std::string> warn_of_typed_secrets(std::string_view bytes, const std::string& name) {
  std::vector<std::string> warnings;
  const std::string text = config::to_utf8(bytes);
  const auto lines = config::lines_of(text);
  for (std::size_t i = 0; i < lines.size() && warnings.size() < max_policy_warnings; ++i) {
    if (const auto kind = config::kind_of_secret(lines[i])) {
      warnings.push_back(fmt::format(
          "{}:{}: this line seems to hold {}, and the agent can read it; store the secret with "
          "`egret vault add NAME` and list NAME under `credentials`",
          name, i + 1, *kind));
    }
  }
  return warnings;
}

Status check_sections_together(const PolicyFile& file) {
  EGRET_TRY(check_tunnels(file));
  EGRET_TRY(check_build_credentials(file));
  EGRET_TRY(check_refresh_tokens(file));
  EGRET_TRY(proxy::check_dlp_settings(file.policy.dlp));
  return check_canaries(file.document["dlp"]["canaries"], file);
}

std::string shown_path(const Path& path) {
  std::error_code failure;
  const Path here = std::filesystem::current_path(failure);
  const bool near = !failure && is_within(path, here);
  return printable((near ? path.lexically_relative(here) : path).native());
}

std::string agent_named_after(const Path& folder) {
  return folder.has_filename() ? printable(folder.filename().native()) : "agent";
}

Result<std::string> read_policy_bytes(const Path& path) {
  const std::string name = shown_path(path);
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!file || ::fstat(file.get(), &info) != 0) return system_error("cannot read {}", name);
  if (!S_ISREG(info.st_mode)) {
    return error("{} is {}; name a regular file", name,
                 S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
  }
  EGRET_ASSIGN(const Secret bytes, read_secret(file.get(), name, config::max_document_bytes));
  return std::string(bytes.reveal());
}

Result<PolicyFile> parse_policy(std::string bytes, const Path& named_as, bool discovered,
                                const std::function<Status(const config::Node&)>& check_keys) {
  const std::string name = shown_path(named_as);
  std::error_code failure;
  const Path folder = std::filesystem::canonical(named_as.parent_path(), failure);
  if (failure) return errno_error(failure.value(), "cannot find the folder of " + name);
  const Path path = folder / named_as.filename();

  EGRET_ASSIGN(const config::Node root, config::parse_document(bytes, path, name));
  EGRET_TRY(check_policy_version(root));
  EGRET_TRY(check_keys ? check_keys(root) : check_top_level(root));
  if (!root["version"].present()) {
    return root["version"].error(R"("version" is missing; start the file with `version: 1`)");
  }
  PolicyFile file{
      .path = path, .discovered = discovered, .digest = sha256(bytes).hex(), .document = root};
  EGRET_ASSIGN(file.agent, read_agent_name(root["name"], folder));
  EGRET_ASSIGN(file.command, read_agent_command(root["command"]));
  EGRET_ASSIGN(file.alerts, control::AlertSettings::read(root));
  EGRET_ASSIGN(file.policy, policy::Policy::read(root));
  file.policy.approval_server = file.alerts.typed_approval_server();
  if (!root["credentials"].is_blank()) {
    EGRET_ASSIGN(file.credentials, vault::read_credentials(root["credentials"]));
  }
  EGRET_ASSIGN(file.fleet, fleet::Settings::read(root["fleet"]));
  EGRET_ASSIGN(file.sandbox, sandbox::Settings::read(root["sandbox"]));
  EGRET_TRY(check_sections_together(file));
  file.sandbox_outline = root["sandbox"].outline();
  EGRET_TRY(check_service_ports(root["sandbox"]["services"], file.sandbox));
  EGRET_ASSIGN(file.commands, sandbox::commands::Rules::read(root["commands"]));
  EGRET_ASSIGN(file.audit, audit::Settings::read(root["audit"]));
  file.files = {path};
  file.warnings = warn_of_typed_secrets(bytes, name);
  std::ranges::move(file.alerts.warnings(), std::back_inserter(file.warnings));
  for (const policy::Rule& rule : file.policy.allow.rules()) {
    const auto advice = policy::why_ineffective(file.policy, rule);
    if (!advice || file.warnings.size() == max_policy_warnings) continue;
    file.warnings.push_back(fmt::format("{}: {}", rule.position(), *advice));
  }
  file.snapshot = {.files = {{path, file.digest}}, .named_as = named_as, .bytes = std::move(bytes)};
  return file;
}

Status read_referenced_files(PolicyFile& policy, const Vetting& vet) {
  EGRET_ASSIGN(const auto included, read_includes(policy, vet));
  if (!included.empty()) EGRET_TRY(check_tunnels(policy));
  EGRET_TRY(read_ca_file(policy));
  policy.snapshot.is_whole = true;
  return vet && policy.snapshot.files.size() > 1 ? vet(policy) : Status();
}

Status read_ca_file(PolicyFile& policy) {
  const policy::Upstream& upstream = policy.policy.upstream;
  if (!upstream.ca_file) return {};
  const Path& path = *upstream.ca_file;
  const auto bytes = read_policy_bytes(path);
  if (!bytes) return error("{}: {}", upstream.ca_file_position, bytes.error().message);

  policy.upstream_ca = config::to_utf8(*bytes);
  if (!holds_pem_certificates(policy.upstream_ca)) {
    return error(
        "{}: {} is not a whole set of PEM certificates; export it again, or convert a binary one "
        "with `openssl x509 -inform der`",
        upstream.ca_file_position, shown_path(path));
  }
  if (contains(policy.upstream_ca, "PRIVATE KEY-----")) {
    policy.warnings.push_back(
        fmt::format("{}: {} also holds a private key; keep only the certificates there",
                    upstream.ca_file_position, shown_path(path)));
  }
  policy.files.push_back(path);
  policy.snapshot.files.push_back({path, sha256(*bytes).hex()});
  return {};
}

}  // namespace egret::cli
