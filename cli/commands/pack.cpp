#include <algorithm>
#include <memory>

#include "base/byte_size.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/environment/packing.h"
#include "cli/environment/unpacking.h"
#include "cli/run/sandboxed_run.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

constexpr std::string_view pack_ending = ".egret.tar.gz";

struct PackOptions {
  RunOptions run;
  std::optional<std::string> archive;
};

struct UnpackOptions {
  std::string archive;
  std::optional<std::string> folder;
  bool is_dry_run = false;
};

std::string default_pack_name(std::string agent) {
  std::ranges::replace_if(
      agent, [](char c) { return !is_alnum(c) && c != '-' && c != '_'; }, '_');
  return agent.substr(0, 100).append(pack_ending);
}

Result<int> pack_for_policy(const Globals& globals, const PackOptions& options) {
  EGRET_TRY(check_run_usage(options.run));
  EGRET_TRY(require_policy(globals));
  EGRET_ASSIGN(const PolicyFile policy, load_trusted_policy(globals));
  const std::string archive = options.archive.value_or(default_pack_name(policy.agent));
  if (!Path(archive).has_filename())
    return error("name a file to write, such as app{}", pack_ending);
  EGRET_ASSIGN(const std::uint64_t size, pack_policy(policy, options.run, archive));
  print("{} ({})", printable(archive), byte_size_text(size));
  return exit_success;
}

Result<int> unpack_and_tell(const UnpackOptions& options) {
  const std::string name = Path(options.archive).filename();
  const std::string stem = name.substr(0, name.find('.'));
  const Path folder = options.folder.value_or(stem.empty() || stem == name ? name + ".d" : stem);
  // The archive's maker chose that name, and it could be `bin`.
  if (!options.folder && sandbox::is_present(folder)) {
    return error("{} is there already; name a folder to unpack in", sandbox::shown(folder));
  }
  EGRET_ASSIGN(const Manifest manifest,
               unpack_archive(options.archive, folder, options.is_dry_run));
  for (const Manifest::File& file : manifest.files)
    print("{}", printable((folder / file.path).native()));
  if (manifest.kind != "none") {
    print("an environment{} of {} ({}), sha256 {}", manifest.kind == "image" ? "'s image" : "",
          counted(manifest.contents.entries, "file"), byte_size_text(manifest.contents.bytes),
          manifest.contents.sha256);
  }
  if (options.is_dry_run) {
    say("the archive is sound; nothing was written");
  } else {
    say("the policy is not trusted yet; read it, then run `egret trust -c {}`",
        printable(shell_quote((folder / manifest.policy).native())));
  }
  return exit_success;
}

}  // namespace

Command pack_command() {
  const auto options = std::make_shared<PackOptions>();
  auto parameters = options->run.sandbox_parameters();
  parameters.push_back({"FILE", &options->archive, "The archive; by default, AGENT.egret.tar.gz"});
  return {.name = "pack",
          .summary = "Write the policy and its environment to one archive",
          .parameters = std::move(parameters),
          .run = [options](const Globals& globals) { return pack_for_policy(globals, *options); }};
}

Command unpack_command() {
  const auto options = std::make_shared<UnpackOptions>();
  return {
      .name = "unpack",
      .summary = "Check an archive from `egret pack`, and set up what it holds",
      .parameters = {{"FILE", &options->archive, "The archive"},
                     {"DIR", &options->folder,
                      "Where its files go; by default, a folder of its name"},
                     {"--dry-run", &options->is_dry_run, "Check and list it, and write nothing"}},
      .run = [options](const Globals&) { return unpack_and_tell(*options); }};
}

}  // namespace egret::cli
