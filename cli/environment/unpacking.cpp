#include "cli/environment/unpacking.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "base/byte_size.h"
#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/environment/needs.h"
#include "cli/environment/pack_reader.h"
#include "cli/policy_reader.h"
#include "cli/trust/store.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

// One that is there already with the same bytes, as in a fresh clone, is left as it is.
Result<std::vector<Path>> files_to_unpack(const ProjectFiles& files, const Path& top) {
  std::vector<Path> missing;
  for (const auto& [name, file] : files) {
    const auto place = sandbox::open_place(top / name);
    if (!place && place.error().code == ENOENT) {
      missing.push_back(name);
      continue;
    }
    struct stat info {};
    const bool is_file = place && ::fstat(place->get(), &info) == 0 && S_ISREG(info.st_mode);
    const auto bytes = is_file ? read_file(top / name, file.bytes.size()) : Error{};
    if (bytes && *bytes == file.bytes) continue;
    return error(
        "something else is in the way of {}, and nothing is overwritten; name a new folder",
        shown_path(top / name));
  }
  return missing;
}

// A new file in HOME can be a shell's settings, and one in the state folder a record of trust.
Status check_unpack_destination(const ProjectFiles& files, const Path& top) {
  EGRET_ASSIGN(const Path home, user_home());
  EGRET_ASSIGN(const Path named_state, state_folder());
  const Path state = sandbox::resolve(named_state).path;
  const auto is_in_state = [&](const auto& file) { return is_within(top / file.first, state); };
  if (is_within(sandbox::resolve(home).path, top) || std::ranges::any_of(files, is_in_state)) {
    return error("in {}, a pack could add to your own settings or egret's; name a new folder",
                 sandbox::shown(top));
  }
  return {};
}

// Destroying it takes back all that it made, unless that is to be kept.
class UnpackedFiles {
 public:
  UnpackedFiles() = default;
  UnpackedFiles(const UnpackedFiles&) = delete;
  UnpackedFiles& operator=(const UnpackedFiles&) = delete;
  ~UnpackedFiles() {
    for (; !made_.empty(); made_.pop_back()) {
      const auto folder = sandbox::open_place(made_.back().parent_path());
      const std::string name = made_.back().filename();
      if (folder && ::unlinkat(folder->get(), name.c_str(), 0) != 0)
        ::unlinkat(folder->get(), name.c_str(), AT_REMOVEDIR);
    }
  }

  // No link on the way is followed.
  Status add(const Path& path, const ProjectFile& file) {
    EGRET_ASSIGN(const Fd folder, reach(path.parent_path()));
    const Fd made(::openat(folder.get(), path.filename().c_str(),
                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.is_program ? 0755 : 0644));
    if (!made) return system_error("cannot make {}", shown_path(path));
    made_.push_back(path);
    return write_all(made.get(), file.bytes, shown_path(path));
  }

  void keep() { made_.clear(); }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): once for each name in the path.
  Result<Fd> reach(const Path& folder) {
    auto place = sandbox::open_place(folder);
    if (place || place.error().code != ENOENT) return place;
    EGRET_ASSIGN(const Fd outer, reach(folder.parent_path()));
    if (::mkdirat(outer.get(), folder.filename().c_str(), 0755) != 0)
      return system_error("cannot make {}", shown_path(folder));
    made_.push_back(folder);
    return sandbox::open_place(folder);
  }

  std::vector<Path> made_;
};

// The files count as an agent's, so that even -c asks for trust. Trust that the path had before is
// withdrawn, since the same policy now comes with a stranger's programs.
Status write_untrusted(UnpackedFiles& made, const PackReader& pack, const Path& top,
                       const std::vector<Path>& missing) {
  const Path policy = top / pack.manifest().policy;
  std::vector<Path> places{sandbox::is_present(top) ? policy : top};
  for (const Path& name : missing) {
    if (!is_within(top / name, places.front())) places.push_back(top / name);
  }
  EGRET_ASSIGN(const auto store, trust::Store::open());
  EGRET_ASSIGN(const auto record, store.find(policy));
  EGRET_TRY(store.run_started(places));
  Status written;
  if (record || sandbox::is_present(policy)) {
    written = store.save({.files = {{policy, sha256("").hex()}}, .named_as = policy},
                         trust::Standing::used);
  }
  for (const Path& name : missing) {
    if (written) written = made.add(top / name, pack.files().at(name));
  }
  const Status ended = store.run_ended(places);
  return written ? ended : written;
}

Status check_room_to_unpack(const Path& folder, const Manifest& manifest) {
  struct statvfs space {};
  if (::statvfs(folder.c_str(), &space) != 0) return {};
  const std::uint64_t needed = manifest.contents.bytes + manifest.contents.entries * space.f_frsize;
  if (needed <= space.f_bavail * space.f_frsize) return {};
  return error("the environment needs {}, and {} has less room", byte_size_text(needed),
               sandbox::shown(folder));
}

Status unpack_environment(PackReader& pack, const CacheEntry& draft, CacheRecord& record) {
  EGRET_TRY(check_room_to_unpack(draft.tree(), pack.manifest()));
  if (pack.manifest().kind == "tree") return pack.extract_tree(draft.tree());
  EGRET_ASSIGN(const Fd files, open_file(draft.scratch() / "files", O_RDWR | O_CREAT));
  EGRET_TRY(pack.extract_image(files));
  EGRET_ASSIGN(const Path engine, sandbox::docker::Engine::find_socket());
  EGRET_ASSIGN(const auto layer, draft.claim_layer(engine));
  EGRET_ASSIGN(record.image, layer.import_files(files));
  record.variables = pack.manifest().variables;
  return {};
}

Status unpack_with_environment(UnpackedFiles& made, PackReader& pack, const Path& top,
                               const std::vector<Path>& missing) {
  const Manifest& manifest = pack.manifest();
  CacheRecord record{.kind = "unpacked",
                     .policy = top / manifest.policy,
                     .runtime = manifest.runtime,
                     .size = manifest.contents.bytes};
  EGRET_ASSIGN(const Cache cache, Cache::locate());
  // The archive chooses its key, but the slot is that of a policy which will need trust.
  const std::string slot = Cache::slot_for(record.policy, manifest.key);
  EGRET_ASSIGN(const Fd turn, cache.take_turn(slot));
  EGRET_ASSIGN(CacheEntry draft, cache.begin(slot));
  EGRET_TRY(unpack_environment(pack, draft, record));
  EGRET_TRY(write_untrusted(made, pack, top, missing));
  EGRET_TRY(draft.finish(record));
  cache.retire(slot, draft.name());
  return cache.note_use(record.policy, draft);
}

}  // namespace

Result<Manifest> unpack_archive(const Path& archive, const Path& folder, bool is_dry_run) {
  EGRET_ASSIGN(PackReader pack, PackReader::open(archive));
  const Manifest& manifest = pack.manifest();
  if (manifest.kind != "none" && manifest.architecture != machine_architecture()) {
    return error("{} was packed for {}, and this machine is {}; build the environment here",
                 sandbox::shown(archive), printable(clipped(manifest.architecture, 40)),
                 machine_architecture());
  }
  std::error_code failure;
  const Path top = sandbox::resolve(std::filesystem::absolute(folder, failure)).path;
  if (failure) return error("\"{}\" is not a folder", sandbox::shown(folder));
  EGRET_TRY(check_unpack_destination(pack.files(), top));
  EGRET_ASSIGN(const auto missing, files_to_unpack(pack.files(), top));

  UnpackedFiles made;
  if (is_dry_run || manifest.kind == "none") {
    EGRET_TRY(pack.check_environment());
    if (!is_dry_run) EGRET_TRY(write_untrusted(made, pack, top, missing));
  } else {
    EGRET_TRY(unpack_with_environment(made, pack, top, missing));
  }
  made.keep();
  return manifest;
}

}  // namespace egret::cli
