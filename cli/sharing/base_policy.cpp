#include "cli/sharing/base_policy.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "audit/signing_key.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/policy_reader.h"
#include "cli/sharing/includes.h"
#include "cli/sharing/project_settings.h"
#include "cli/tunnel_check.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

// Nothing, for a key that is there with no value, is told from a key that is absent.
bool has_top_key(const config::Node& root, std::string_view key) {
  const auto is_it = [key](const config::Entry& entry) { return iequals(entry.name, key); };
  return root.is_map() && std::ranges::any_of(*root.entries(), is_it);
}

Status check_base_keys(const config::Node& root) {
  for (const char* key :
       {"name", "command", "credentials", "approval", "alerts", "tests", "fleet"}) {
    if (!has_top_key(root, key)) continue;
    return root[key].error(
        fmt::format("a base policy cannot have `{}`; move it to a project's policy", key));
  }
  EGRET_TRY(root.expect_keys({"version", "include", "mode", "allow", "ask", "deny", "quiet", "dlp",
                              "limits", "audit", "commands", "sandbox", "upstream",
                              "project_settings", "signers"}));
  const Status fits = root["sandbox"].expect_keys({"hide"});
  if (fits) return {};
  return error("{} (a base policy limits the rest of `sandbox` under `project_settings`)",
               fits.error().message);
}

Result<std::vector<std::string>> read_signers(const config::Node& root) {
  std::vector<std::string> keys;
  EGRET_ASSIGN(const auto items, root["signers"].items());
  if (items.empty() && has_top_key(root, "signers"))
    return root["signers"].error("this lists no key; add one, or remove it to demand no signature");
  for (const config::Node& item : items) {
    EGRET_ASSIGN(const std::string text, item.text());
    keys.push_back(to_lower(trim(text)));
    if (!audit::is_public_key(keys.back()))
      return item.error(
          "a signer is a public key: the 64 hex digits that `egret policy keygen` prints");
  }
  return keys;
}

// The defaults are a project's. Those of a base must leave a project as it is.
void leave_unsaid_things_open(PolicyFile& file, const std::vector<config::Node>& included) {
  const config::Node& root = file.document;
  const auto lists_allow = [](const config::Node& one) { return has_top_key(one, "allow"); };
  if (root["mode"].is_blank() && !lists_allow(root) && std::ranges::none_of(included, lists_allow))
    file.policy.mode = policy::Mode::defer;
  if (root["dlp"]["secrets"].is_blank()) file.policy.dlp.secrets.action = policy::Action::off;
  if (!root["audit"]["rotate"].present()) file.audit.rotate = UINT64_MAX;
  policy::Limits& limits = file.policy.limits;
  const bool limits_something =
      limits.has_caps() || limits.duration || limits.memory || limits.pids;
  if (!limits_something && root["limits"]["on_limit"].is_blank()) limits.kills = false;
}

// Root can change anything, so for root only what all users can change counts.
bool is_open_to_user(const Path& place) {
  struct stat info {};
  struct statvfs mount {};
  if (::stat(place.c_str(), &info) != 0) return true;
  if (::statvfs(place.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0) return false;
  const bool is_sticky = S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX) != 0;
  if (::geteuid() == 0) return !is_sticky && (info.st_mode & S_IWOTH) != 0;
  return info.st_uid == ::geteuid() || (!is_sticky && ::access(place.c_str(), W_OK) == 0);
}

Status refuse_if_open_to_user(const Path& file) {
  const sandbox::Resolved target = sandbox::resolve(file);
  std::vector<Path> ends{target.path};
  for (const sandbox::Link& link : target.links) ends.push_back(link.path.parent_path());
  for (Path place : ends) {
    for (; place.has_relative_path(); place = place.parent_path()) {
      if (!is_open_to_user(place)) continue;
      return error("this user can change {0}; run `chown root: {0}` and `chmod go-w {0}` as root",
                   printable(shell_quote(place.native())));
    }
  }
  return {};
}

// A base is never put to the user for trust, so none of it may be an agent's work.
Status refuse_agents_work(const BasePolicy& base) {
  EGRET_ASSIGN(const auto writes, earlier_writes());
  for (const Path& file : base.file.files) {
    if (!writes.may_have_written(file)) continue;
    return error("an agent may have written {}; check it, and keep it where no run can write",
                 shown_path(file));
  }
  return {};
}

Result<BasePolicy> read_base_in_force(const Path& path, bool is_machines) {
  EGRET_ASSIGN(BasePolicy base, read_base(path));
  if (is_machines) {
    EGRET_TRY(refuse_if_open_to_user(path));
    for (const Path& file : base.file.files) EGRET_TRY(refuse_if_open_to_user(file));
  }
  if (!is_machines || ::geteuid() == 0) EGRET_TRY(refuse_agents_work(base));
  return base;
}

// The folder decides, so that a misnamed file in it is an error and not the lack of a base.
bool machine_has_base() {
  struct stat info {};
  return ::lstat(Path(machine_base_file).parent_path().c_str(), &info) == 0 ||
         (errno != ENOENT && errno != ENOTDIR);
}

// Its `upstream` opens ways out, as a project's does, and nobody has signed it.
Status check_second_base(const BasePolicy& machines, const BasePolicy& second) {
  // With prices of nothing, no `max_cost` would ever be reached.
  if (!machines.file.policy.limits.prices.empty() && !second.file.policy.limits.prices.empty()) {
    return second.file.document["limits"]["prices"].error(
        fmt::format("{} sets the prices; remove these", machines.name()));
  }
  const config::Node upstream = second.file.document["upstream"];
  if (machines.signers.empty() || upstream.is_blank())
    return check_project_settings(machines, second.file);
  return upstream.error(
      fmt::format("{} demands a signature, so only a signed policy can set this", machines.name()));
}

}  // namespace

std::string BasePolicy::name() const { return shown_path(file.snapshot.named_as); }

std::string BasePolicy::summary() const {
  using policy::Verdict;
  const auto count = [this](Verdict verdict) {
    return counted(file.policy.listed(verdict).size(), fmt::format("{} rule", name_of(verdict)));
  };
  return fmt::format(
      "{} (sha256 {}): {}, {}, {}{}", name(), file.digest,
      file.policy.mode == policy::Mode::defer ? "no ceiling"
                                              : "a ceiling of " + count(Verdict::allow),
      count(Verdict::ask), count(Verdict::deny), signers.empty() ? "" : "; it demands a signature");
}

Result<BasePolicy> read_base(const Path& path) {
  EGRET_ASSIGN(std::string bytes, read_policy_bytes(path));
  BasePolicy base;
  EGRET_ASSIGN(base.file, parse_policy(std::move(bytes), path, false, check_base_keys));
  PolicyFile& file = base.file;
  file.policy.is_base = true;
  file.warnings = warn_of_typed_secrets(file.snapshot.bytes, base.name());
  EGRET_ASSIGN(const auto included, read_includes(file));
  EGRET_TRY(read_ca_file(file));
  EGRET_TRY(check_tunnels(file));
  leave_unsaid_things_open(file, included);
  EGRET_ASSIGN(base.signers, read_signers(file.document));
  EGRET_ASSIGN(base.denied_keys, read_project_settings(file));
  return base;
}

Result<Bases> load_bases() {
  Bases bases;
  if (machine_has_base()) {
    auto base = read_base_in_force(machine_base_file, true);
    if (!base) return error("the machine's base policy: {}", base.error().message);
    bases.push_back(std::make_shared<const BasePolicy>(std::move(*base)));
  }
  const auto named = variable(std::string(base_variable));
  if (!named || (!bases.empty() && is_same_file(*named, machine_base_file))) return bases;

  std::error_code failure;
  const Path path = std::filesystem::absolute(*named, failure);
  auto base = failure ? errno_error(failure.value(), "cannot find the current folder")
                      : read_base_in_force(path, false);
  const Status fits = !base           ? base.error()
                      : bases.empty() ? Status()
                                      : check_second_base(*bases.front(), *base);
  if (!fits) return error("{}: {}", base_variable, fits.error().message);
  bases.push_back(std::make_shared<const BasePolicy>(std::move(*base)));
  return bases;
}

bool are_same_bases(const Bases& left, const Bases& right) {
  return std::ranges::equal(left, right, [](const auto& one, const auto& other) {
    return one->file.snapshot.files == other->file.snapshot.files;
  });
}

}  // namespace egret::cli
