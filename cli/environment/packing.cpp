#include "cli/environment/packing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/environment/packed_environment.h"
#include "cli/environment/packed_project.h"
#include "cli/environment/provision.h"
#include "sandbox-launcher/host_path.h"
#include "sandbox-launcher/variables.h"

namespace egret::cli {
namespace {

Manifest manifest_of_project(const PackedProject& project) {
  Manifest manifest{.policy = project.policy, .kind = "none"};
  for (const auto& [path, file] : project.files)
    manifest.files.push_back({path, file.bytes.size(), sha256(file.bytes).hex(), file.is_program});
  manifest.contents = ContentsCheck(false).finish();
  return manifest;
}

void describe_packed_environment(Manifest& manifest, const Needs& needs,
                                 const Environment& environment) {
  manifest.kind = environment.image ? "image" : "tree";
  manifest.architecture = machine_architecture();
  manifest.key = needs.key;
  manifest.runtime = needs.runtime_text();
  if (!environment.image) {
    if (needs.plan.in_container())
      say("note: the image {} is not in the pack", needs.request.settings.image);
    return;
  }
  for (const auto& [name, value] : environment.image->variables) {
    if (!sandbox::looks_secret(name, value)) {
      manifest.variables[name] = value;
    } else {
      say("warning: the image's variable {} is left out: it may be a secret", printable(name));
    }
  }
}

Result<std::uint64_t> write_pack(const Fd& file, const Manifest& manifest,
                                 const PackedProject& project,
                                 const PackedEnvironment* environment) {
  EGRET_ASSIGN(TarWriter writer, TarWriter::open(file, true));
  const auto now = static_cast<std::uint64_t>(std::time(nullptr));
  const auto add = [&](const std::string& path, const ProjectFile& entry) -> Status {
    EGRET_TRY(writer.begin({.path = path,
                            .mode = entry.is_program ? 0755U : 0644U,
                            .time = now,
                            .size = entry.bytes.size()}));
    return writer.write(entry.bytes);
  };
  EGRET_TRY(add(std::string(manifest_entry), {manifest.json()}));
  for (const auto& [path, entry] : project.files)
    EGRET_TRY(add(std::string(packed_project) + path.native(), entry));
  if (environment != nullptr) {
    EGRET_ASSIGN(const Contents written, environment->pass(&writer));
    if (written != manifest.contents) return error("the environment changed as it was packed");
  }
  EGRET_TRY(writer.finish());
  struct stat info {};
  if (::fsync(file.get()) != 0 || ::fstat(file.get(), &info) != 0)
    return system_error("cannot write the archive");
  const auto size = static_cast<std::uint64_t>(info.st_size);
  if (const Status fit = manifest.check_expansion(size); !fit)
    return error("no egret would unpack this: {}", fit.error().message);
  return size;
}

Result<std::uint64_t> publish_pack(const Path& archive, const Manifest& manifest,
                                   const PackedProject& project,
                                   const PackedEnvironment* environment) {
  const Path draft = archive.parent_path() / (".egret-pack-" + random_hex(16));
  EGRET_ASSIGN(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0666));
  auto size = write_pack(file, manifest, project, environment);
  if (size && ::rename(draft.c_str(), archive.c_str()) != 0)
    size = system_error("cannot write {}", sandbox::shown(archive));
  if (!size) ::unlink(draft.c_str());
  return size;
}

// `egret pack egret.yaml` is an easy mistake. An empty file is what mktemp leaves.
bool may_give_way_to_pack(const Path& path) {
  if (!sandbox::is_file(path)) return false;
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  std::string start(2, '\0');
  return file && (::read(file->get(), start.data(), start.size()) == 0 || start == "\x1f\x8b");
}

}  // namespace

Result<std::uint64_t> pack_policy(const PolicyFile& policy, const RunOptions& options,
                                  const Path& archive) {
  if (sandbox::is_present(archive) && !may_give_way_to_pack(archive))
    return error("{} is there and is no archive; name another file", sandbox::shown(archive));
  if (!has_environment(policy)) {
    EGRET_ASSIGN(const PackedProject alone, gather_project(policy, nullptr));
    return publish_pack(archive, manifest_of_project(alone), alone, nullptr);
  }
  EGRET_ASSIGN(const Needs needs, Needs::of(policy, options));
  EGRET_ASSIGN(const PackedProject project, gather_project(policy, &needs));
  EGRET_ASSIGN(const Environment environment, provide_environment(needs, Demand::implied));
  EGRET_ASSIGN(const auto packed, PackedEnvironment::open(needs.cache, environment));
  Manifest manifest = manifest_of_project(project);
  describe_packed_environment(manifest, needs, environment);
  EGRET_ASSIGN(manifest.contents, packed.pass(nullptr));
  return publish_pack(archive, manifest, project, &packed);
}

}  // namespace egret::cli
