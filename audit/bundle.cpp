#include "audit/bundle.h"

#include <algorithm>

#include "audit/event.h"
#include "audit/signed_walk.h"
#include "base/crypto.h"
#include "base/running_digest.h"
#include "base/text.h"

namespace egret::audit {
namespace {

constexpr std::size_t max_bundle_list_size = std::size_t{64} << 20;

// Empty if it is missing.
Result<std::string> read_bundle_list(const Path& path) {
  const auto file = LogFile::open(path);
  if (file) return file->read(0, std::min<std::uint64_t>(file->size(), max_bundle_list_size));
  if (file.error().code == ENOENT) return std::string();
  return file.error();
}

// The digest of every file that a reader of the bundle might take for a part of it, by its path.
Result<std::map<std::string, std::string>> digests_within(const Path& bundle) {
  std::map<std::string, std::string> digests;
  std::error_code failure;
  std::filesystem::recursive_directory_iterator entry(bundle, failure);
  for (; !failure && entry != end(entry); entry.increment(failure)) {
    const std::string name = entry->path().lexically_relative(bundle).native();
    const bool counts =
        name == public_key_name || name.starts_with(fmt::format("{}/", log_folder_name));
    std::error_code unknown;
    if (!counts || !entry->is_regular_file(unknown)) continue;
    EGRET_ASSIGN(const auto file, LogFile::open(entry->path()));
    EGRET_ASSIGN(digests[name], digest_of(file, file.size()));
  }
  if (!failure) return digests;
  return errno_error(failure.value(), "cannot list the files in " + printable(bundle.native()));
}

Status compare_digests(const Path& bundle, std::string_view list, BundleCheck& check) {
  const auto object = [&](const std::string& name, Damage::Kind kind, const char* detail) {
    check.reports.push_back({.file = (bundle / "").concat(name),
                             .kind = FileReport::Kind::attachment,
                             .damage = Damage{kind, 0, detail}});
  };
  const std::string prefix = fmt::format("{}/", log_folder_name);
  EGRET_ASSIGN(auto found, digests_within(bundle));
  for (const std::string_view line : split(list, '\n')) {
    if (line.size() <= hash_size + 2) continue;
    const std::string name(line.substr(hash_size + 2));
    if (name.starts_with(prefix)) check.files.insert(name.substr(prefix.size()));
    const auto file = found.extract(name);
    if (!file) {
      object(name, Damage::Kind::missing, "the file is missing; the manifest lists it");
    } else if (!line.starts_with(file.mapped())) {
      object(name, Damage::Kind::edited, "it is not the file that was exported");
    }
  }
  for (const auto& entry : found) {
    object(entry.first, Damage::Kind::unlisted, "the manifest does not list this file");
  }
  return {};
}

}  // namespace

Result<std::string> digest_of(const LogFile& file, std::uint64_t size, int copy) {
  constexpr std::uint64_t block_size = 1 << 18;
  RunningDigest digest;
  for (std::uint64_t done = 0; done < size;) {
    EGRET_ASSIGN(const auto block, file.read(done, std::min(block_size, size - done)));
    if (block.empty()) return error("{} was cut short while it was read", file.name());
    if (copy >= 0) EGRET_TRY(write_all(copy, block, "the copy of " + file.name()));
    digest.add(block);
    done += block.size();
  }
  return digest.finish().hex();
}

Result<BundleCheck> BundleCheck::of(const Path& bundle, std::span<const std::string> trusted) {
  FileReport report{.file = bundle / manifest_name, .kind = FileReport::Kind::manifest};
  EGRET_ASSIGN(const std::string line, read_bundle_list(report.file));
  EGRET_ASSIGN(const std::string list, read_bundle_list(bundle / digests_name));
  EGRET_TRY(refuse_newer_format(trim(line), printable(report.file.native())));

  BundleCheck check;
  if (const auto manifest = read_statement(line, events::bundle)) {
    report.key = manifest->text("key");
    report.damage = damage_by_key(report.key, trusted, 0);
    if (!report.damage && manifest->text("digests") != sha256(list).hex()) {
      report.damage = {Damage::Kind::edited, 0,
                       fmt::format("{} is not the list that it names", digests_name)};
    }
    check.live.insert(manifest->texts("live").begin(), manifest->texts("live").end());
  } else {
    report.damage = {line.empty() ? Damage::Kind::missing : Damage::Kind::edited, 0,
                     line.empty() ? "the file is missing" : manifest.error().message};
  }
  if (!report.damage) {
    report.state = FileReport::State::intact;
    report.records = report.signed_records = 1;
  }
  check.reports.push_back(std::move(report));
  EGRET_TRY(compare_digests(bundle, list, check));
  return check;
}

}  // namespace egret::audit
