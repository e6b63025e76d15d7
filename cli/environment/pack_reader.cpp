#include "cli/environment/pack_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/text.h"
#include "sandbox-launcher/environment/tree.h"
#include "sandbox-launcher/host_path.h"

namespace egret::cli {
namespace {

Error unexpected_entry(const TarEntry& entry) {
  return error("its manifest does not account for the entry {}",
               printable(clipped(entry.path, 200)));
}

bool take_packed_prefix(std::string& path) {
  if (!path.starts_with(packed_environment)) return false;
  path.erase(0, packed_environment.size());
  return true;
}

// Each folder on the way to it is one that an earlier entry has made.
Result<ByteSink> make_unpacked_entry(const Fd& top, const TarEntry& entry) {
  const char* path = entry.path.c_str();
  const auto failure = [&] { return system_error("cannot make {}", printable(entry.path)); };
  if (entry.type == TarEntry::Type::folder)
    return ::mkdirat(top.get(), path, 0755) == 0 ? Result<ByteSink>(ByteSink()) : failure();
  if (entry.type == TarEntry::Type::link) {
    return ::symlinkat(entry.link.c_str(), top.get(), path) == 0 ? Result<ByteSink>(ByteSink())
                                                                 : failure();
  }
  const auto file =
      std::make_shared<Fd>(::openat(top.get(), path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                    (entry.mode & 0111) != 0 ? 0755 : 0644));
  if (!*file) return failure();
  const auto time = static_cast<std::int64_t>(entry.time);
  EGRET_TRY(sandbox::set_file_time(*file, time));
  return ByteSink([file, time, name = printable(entry.path)](std::string_view bytes) -> Status {
    EGRET_TRY(write_all(file->get(), bytes, name));
    return sandbox::set_file_time(*file, time);
  });
}

}  // namespace

Result<PackReader> PackReader::open(const Path& archive) {
  EGRET_ASSIGN(const Fd file, open_file(archive, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat info {};
  if (::fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode))
    return error("{} is not a regular file; name one that `egret pack` wrote",
                 sandbox::shown(archive));
  EGRET_ASSIGN(TarReader tar, TarReader::open(file));
  PackReader reader(sandbox::shown(archive), std::move(tar));
  EGRET_TRY(reader.with_verdict(reader.read_front(static_cast<std::uint64_t>(info.st_size))));
  return reader;
}

// A failure of the system's, such as a full disk, is not the archive's fault.
Status PackReader::with_verdict(const Status& status) const {
  if (status || status.error().code != 0) return status;
  return error("{} is refused: {}. Nothing was unpacked", name_, status.error().message);
}

Status PackReader::read_front(std::uint64_t archive_size) {
  EGRET_ASSIGN(const auto first, tar_.next());
  if (!first || first->type != TarEntry::Type::file || first->path != manifest_entry)
    return error("it does not start with a manifest, as one from `egret pack` does");
  EGRET_ASSIGN(const std::string text, tar_.read_whole(max_manifest_bytes));
  EGRET_ASSIGN(manifest_, Manifest::parse(text));
  EGRET_TRY(manifest_.check_expansion(archive_size));
  for (const Manifest::File& file : manifest_.files) {
    EGRET_ASSIGN(const auto entry, tar_.next());
    if (!entry) return error("it lacks {}", file.path);
    if (entry->type != TarEntry::Type::file ||
        entry->path != std::string(packed_project) + file.path)
      return unexpected_entry(*entry);
    EGRET_ASSIGN(std::string bytes, entry->size == file.size ? tar_.read_whole(file.size) : "");
    if (entry->size != file.size || sha256(bytes).hex() != file.sha256)
      return error("{} does not match its digest", file.path);
    files_[file.path] = {std::move(bytes), file.is_program};
  }
  return {};
}

Status PackReader::read_entries(const Taker& take) {
  const Contents& promised = manifest_.contents;
  ContentsCheck check(manifest_.kind == "image");
  for (;;) {
    EGRET_ASSIGN(auto entry, tar_.next());
    if (!entry) break;
    if (manifest_.kind == "none" || !take_packed_prefix(entry->path))
      return unexpected_entry(*entry);
    if (entry->type == TarEntry::Type::hard_link && !take_packed_prefix(entry->link))
      return error("the link {} points outside its folder", printable(clipped(entry->path, 200)));
    EGRET_TRY(check.add(*entry));
    if (check.so_far().entries > promised.entries || check.so_far().bytes > promised.bytes)
      return unexpected_entry(*entry);
    EGRET_ASSIGN(const ByteSink sink, take(*entry));
    EGRET_TRY(tar_.read([&](std::string_view bytes) {
      check.add_bytes(bytes);
      return sink ? sink(bytes) : Status();
    }));
  }
  if (check.finish() != promised) return error("its environment does not match its digest");
  return {};
}

Status PackReader::check_environment() {
  return with_verdict(read_entries([](const TarEntry&) { return ByteSink(); }));
}

Status PackReader::extract_tree(const Path& empty_folder) {
  EGRET_ASSIGN(const Fd top, sandbox::open_place(empty_folder));
  return with_verdict(read_entries(std::bind_front(make_unpacked_entry, std::cref(top))));
}

// The engine gets headers that were written here, and so cannot read them another way.
Status PackReader::extract_image(const Fd& plain_tar) {
  EGRET_ASSIGN(TarWriter writer, TarWriter::open(plain_tar, false));
  const auto pass_on = [&writer](const TarEntry& entry) -> Result<ByteSink> {
    EGRET_TRY(writer.begin(entry));
    return ByteSink(std::bind_front(&TarWriter::write, &writer));
  };
  EGRET_TRY(with_verdict(read_entries(pass_on)));
  return writer.finish();
}

}  // namespace egret::cli
