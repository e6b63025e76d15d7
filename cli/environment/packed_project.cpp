#include "cli/environment/packed_project.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/environment/manifest.h"
#include "cli/policy_reader.h"
#include "cli/sharing/signatures.h"
#include "config/secret_shapes.h"
#include "config/text_encoding.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

constexpr auto tool_settings_names = std::to_array<std::string_view>(
    {".npmrc",      "npmrc",     ".yarnrc",          ".yarnrc.yml",  ".netrc",
     "_netrc",      ".pypirc",   "pip.conf",         "uv.toml",      ".condarc",
     "condarc",     ".mambarc",  ".gemrc",           ".gitconfig",   ".git-credentials",
     "credentials", "auth.json", "auth.toml",        "auth.conf",    "credentials.toml",
     ".env",        ".pgpass",   "credentials.json", "settings.xml", "direct_url.json"});

bool is_written_as_relative(const config::Node& node) {
  const auto text = node.text();
  return text && !text->starts_with('/') && !text->starts_with('~');
}

void warn_of_unpacked_path(const Path& path) {
  say("warning: {} is left out, since the policy names it by a path of this machine's",
      sandbox::shown(path));
}

Status refuse_secret_in(const Path& path, std::string_view bytes, bool is_settings) {
  const std::string text = config::to_utf8(bytes);
  const std::string name = path.filename();
  // kind_of_secret() knows the form of a .env, and a variable's name is no login.
  const bool may_log_in = is_tool_settings_name(name) && name != ".env";
  std::size_t number = 0;
  for (const auto line : config::lines_of(text)) {
    ++number;
    auto kind =
        is_settings ? config::kind_of_secret(line) : config::kind_of_unmistakable_secret(line);
    if (contains(line, "PRIVATE KEY-----")) kind = "a private key";
    if (!kind && may_log_in && !contains(line, "${") && !trim(line).starts_with('#') &&
        speaks_of_login(name, line))
      kind = "a login";
    if (!kind) continue;
    return error("{}:{}: this line seems to hold {}, and a pack holds no secret; take it out",
                 shown_path(path), number, *kind);
  }
  return {};
}

// By their absolute paths.
class ProjectGatherer {
 public:
  explicit ProjectGatherer(const PolicyFile& policy) : policy_(policy) {}

  Status add_policy() {
    EGRET_TRY(add(policy_.snapshot.path(), {policy_.snapshot.bytes}, true));
    EGRET_TRY(add_includes(policy_.document));
    EGRET_TRY(add_ca_file());
    const Path signature = signature_path(policy_);
    if (const auto place = sandbox::open_place(signature); !place) return {};
    auto bytes = read_policy_bytes(signature);
    if (bytes && bytes->starts_with("egret-policy-signature ")) files[signature] = {*bytes};
    return {};
  }

  // Without `sandbox.workspace`, the policy's folder is where the unpacked project will work.
  Status add_inputs(const Needs& needs) {
    const auto& named = policy_.sandbox.workspace;
    const bool moves = !named || is_written_as_relative(policy_.document["sandbox"]["workspace"]);
    for (const auto& [name, file] : needs.inputs) {
      const Path path = named.value_or(policy_.snapshot.path().parent_path()) / name;
      const std::string last = name.filename();
      if (moves) EGRET_TRY(add(path, file, last.starts_with('.') || is_tool_settings_name(last)));
      if (!moves) warn_of_unpacked_path(path);
    }
    return {};
  }

  ProjectFiles files;

 private:
  Status add(const Path& path, const ProjectFile& file, bool is_settings) {
    EGRET_TRY(refuse_secret_in(path, file.bytes, is_settings));
    if (files.try_emplace(path, file).first->second.bytes == file.bytes) return {};
    return error("two different files would be packed as {}; pack from the policy's own folder",
                 shown_path(path));
  }

  // NOLINTNEXTLINE(misc-no-recursion): each file is followed once.
  Status add_includes(const config::Node& document) {
    if (document["include"].is_blank()) return {};
    EGRET_ASSIGN(const auto items, document["include"].items());
    for (const config::Node& item : items) {
      EGRET_ASSIGN(const Path path, item.path());
      const auto included = policy_.snapshot.included.find(path);
      if (!is_written_as_relative(item) || included == policy_.snapshot.included.end()) {
        warn_of_unpacked_path(path);
      } else if (!files.contains(path)) {
        EGRET_TRY(add(path, {included->second}, true));
        EGRET_ASSIGN(const auto root,
                     config::parse_document(included->second, path, shown_path(path)));
        EGRET_TRY(add_includes(root));
      }
    }
    return {};
  }

  Status add_ca_file() {
    const config::Node node = policy_.document["upstream"]["ca_file"];
    if (!node.present()) return {};
    EGRET_ASSIGN(const Path path, node.path());
    if (!is_written_as_relative(node)) {
      warn_of_unpacked_path(path);
      return {};
    }
    EGRET_ASSIGN(const std::string bytes, read_policy_bytes(path));
    if (std::ranges::count(policy_.snapshot.files, trust::FileDigest{path, sha256(bytes).hex()}) ==
        0)
      return error("{} has just changed; try again", shown_path(path));
    return add(path, {bytes}, false);
  }

  const PolicyFile& policy_;
};

// A source is hidden from the sandbox and so is no input, but a policy could name one as its own.
Status refuse_secret_sources(const PolicyFile& policy, const ProjectFiles& files) {
  for (const vault::CredentialSpec& credential : policy.credentials) {
    for (const Path& source : credential.secret_files()) {
      if (files.contains(source))
        return error("{} is the source of {}, and cannot be packed", shown_path(source),
                     credential.name);
    }
  }
  return {};
}

}  // namespace

bool is_tool_settings_name(std::string_view name) {
  return std::ranges::count(tool_settings_names, name) > 0;
}

bool speaks_of_login(std::string_view name, std::string_view text) {
  constexpr std::array signs{"_auth", "password", "token", "secret"};
  const std::string lower = to_lower(text);
  const auto is_there = [&lower](const char* sign) { return contains(lower, sign); };
  if (name == ".pgpass") return !trim(text).empty();
  return name != "direct_url.json" && std::ranges::any_of(signs, is_there);
}

Result<PackedProject> gather_project(const PolicyFile& policy, const Needs* needs) {
  ProjectGatherer gatherer(policy);
  EGRET_TRY(gatherer.add_policy());
  if (needs != nullptr) EGRET_TRY(gatherer.add_inputs(*needs));
  EGRET_TRY(refuse_secret_sources(policy, gatherer.files));

  Path top = policy.snapshot.path().parent_path();
  for (const auto& file : gatherer.files) {
    while (!is_within(file.first, top)) top = top.parent_path();
  }
  PackedProject project{policy.snapshot.path().lexically_relative(top)};
  for (auto& [path, file] : gatherer.files) {
    const Path name = path.lexically_relative(top);
    EGRET_TRY(check_project_path(name.native()));
    project.files[name] = std::move(file);
  }
  return project;
}

}  // namespace egret::cli
