#include "cli/environment/manifest.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <climits>

#include "base/byte_size.h"
#include "base/crypto.h"
#include "base/text.h"
#include "cli/environment/inputs.h"
#include "sandbox-launcher/docker/engine.h"
#include "sandbox-launcher/environment/tree.h"

namespace egret::cli {
namespace {

constexpr std::string_view pack_format = "egret-pack";
constexpr std::uint64_t pack_version = 1;

constexpr std::uint64_t max_packed_entries = 2'000'000;
constexpr std::uint64_t max_packed_bytes = std::uint64_t{256} << 30;
constexpr std::uint64_t max_packed_project_bytes = max_input_bytes + (std::uint64_t{32} << 20);
// Real environments shrink to between a half and a tenth.
constexpr std::uint64_t max_pack_expansion = 100;
constexpr std::uint64_t free_pack_expansion = std::uint64_t{64} << 20;

bool is_plain_relative_path(std::string_view path) {
  const auto names = split(path, '/');
  const auto is_plain = [](std::string_view name) {
    return !name.empty() && name != "." && name != ".." && name.size() <= NAME_MAX;
  };
  return path.size() <= sandbox::max_tree_path_bytes && names.size() <= sandbox::max_tree_depth &&
         path.find('\0') == std::string_view::npos && std::ranges::all_of(names, is_plain);
}

// Anything but a count is one that no limit allows.
std::uint64_t count_in_manifest(const boost::json::value& value, std::string_view pointer) {
  const auto* number = sandbox::docker::json_at(value, pointer).if_int64();
  return number != nullptr && *number >= 0 ? static_cast<std::uint64_t>(*number) : UINT64_MAX;
}

Status check_manifest_files(const Manifest& manifest) {
  std::set<Path> paths;
  std::uint64_t room = max_packed_project_bytes;
  for (const Manifest::File& file : manifest.files) {
    EGRET_TRY(check_project_path(file.path));
    if (!paths.emplace(file.path).second) return error("it has {} twice", file.path);
    if (file.size > room || paths.size() > 2 * max_input_files)
      return error("its project's files are too many or too large");
    room -= file.size;
  }
  const auto clash = std::ranges::adjacent_find(
      paths, [](const Path& outer, const Path& next) { return is_within(next, outer); });
  if (clash != paths.end()) return error("it has {} as a file and as a folder", clash->native());
  if (std::ranges::count(manifest.files, manifest.policy, &Manifest::File::path) == 0)
    return error("it has no policy");
  return {};
}

}  // namespace

Status check_project_path(std::string_view path) {
  if (!is_plain_relative_path(path))
    return error("the entry {} points outside its folder", printable(clipped(path, 200)));
  // What is in .git would run at the next git command, and git takes a folder with a HEAD for one.
  const auto is_git = [](std::string_view name) { return iequals(name, ".git"); };
  if (printable(path) != path || std::ranges::any_of(split(path, '/'), is_git) ||
      Path(path).filename() == "HEAD")
    return error("a pack cannot hold a file named {}", printable(path));
  return {};
}

std::string Manifest::json() const {
  namespace js = boost::json;
  js::array listed;
  for (const File& file : files) {
    listed.push_back(js::object{{"path", file.path},
                                {"size", file.size},
                                {"sha256", file.sha256},
                                {"program", file.is_program}});
  }
  js::object image_variables;
  for (const auto& [name, value] : variables) image_variables[name] = value;
  const js::object environment{{"kind", kind},
                               {"architecture", architecture},
                               {"key", key},
                               {"runtime", runtime},
                               {"variables", image_variables},
                               {"entries", contents.entries},
                               {"bytes", contents.bytes},
                               {"sha256", contents.sha256}};
  return js::serialize(js::object{{"format", std::string(pack_format)},
                                  {"version", pack_version},
                                  {"policy", policy},
                                  {"files", listed},
                                  {"environment", environment}}) +
         "\n";
}

Result<Manifest> Manifest::parse(std::string_view text) {
  using sandbox::docker::json_at;
  using sandbox::docker::text_at;
  boost::json::error_code failure;
  const auto root = boost::json::parse({text.data(), text.size()}, failure);
  const auto* listed = json_at(root, "/files").if_array();
  if (text_at(root, "/format") == pack_format &&
      count_in_manifest(root, "/version") != pack_version)
    return error("it is of another version than this egret reads; upgrade egret");
  if (failure || text_at(root, "/format") != pack_format || listed == nullptr)
    return error("its manifest is damaged");

  const auto& environment = json_at(root, "/environment");
  Manifest manifest{
      .policy = text_at(root, "/policy"),
      .kind = text_at(environment, "/kind"),
      .architecture = text_at(environment, "/architecture"),
      .key = text_at(environment, "/key"),
      .runtime = text_at(environment, "/runtime"),
      .contents = {count_in_manifest(environment, "/entries"),
                   count_in_manifest(environment, "/bytes"), text_at(environment, "/sha256")}};
  if (manifest.kind != "none" && manifest.kind != "tree" && manifest.kind != "image")
    return error("its manifest is damaged");
  for (const auto& file : *listed) {
    manifest.files.push_back({text_at(file, "/path"), count_in_manifest(file, "/size"),
                              text_at(file, "/sha256"), json_at(file, "/program") == true});
  }
  if (const auto* named = json_at(environment, "/variables").if_object()) {
    for (const auto& variable : *named)
      manifest.variables[std::string(variable.key())] = text_at(variable.value(), "");
  }
  EGRET_TRY(check_manifest_files(manifest));
  return manifest;
}

Status Manifest::check_expansion(std::uint64_t archive_size) const {
  if (contents.entries > max_packed_entries || contents.bytes > max_packed_bytes) {
    return error("its environment is over {} files or {}", max_packed_entries,
                 byte_size_text(max_packed_bytes));
  }
  std::uint64_t total = contents.bytes + contents.entries * 512;
  for (const File& file : files) total += file.size;
  if (total <= free_pack_expansion + archive_size * max_pack_expansion) return {};
  return error("it would unpack to {}, which is over {} times its size", byte_size_text(total),
               max_pack_expansion);
}

// Only a sandbox ever follows such a link, so the text of it is enough to go by.
bool link_stays_inside(const TarEntry& link) {
  const Path target = ((Path(sandbox::environment_folder) / link.path).parent_path() / link.link)
                          .lexically_normal();
  const bool is_absolute = link.link.starts_with('/');
  return is_within(target, sandbox::environment_folder) ||
         (is_absolute && (is_within(target, "/usr") || is_within(target, "/bin")));
}

Status ContentsCheck::check_place(const TarEntry& entry) {
  const auto shown = [&entry] { return printable(clipped(entry.path, 200)); };
  if (!is_plain_relative_path(entry.path))
    return error("the entry {} points outside its folder, or is too deep", shown());
  const auto names = split(entry.path, '/');
  const std::size_t above = names.size() - 1;
  const bool has_folder = above < last_.size() + (last_is_folder_ ? 1 : 0) &&
                          std::equal(names.begin(), names.end() - 1, last_.begin());
  if (!has_folder) return error("the entry {} is below a link, or in no folder", shown());
  if (above < last_.size() && names.back() <= last_[above])
    return error("the entry {} is there twice, or out of order", shown());
  last_.assign(names.begin(), names.end());
  last_is_folder_ = entry.type == TarEntry::Type::folder;
  return {};
}

// An image is a whole root, so no link in it can lead out.
Status ContentsCheck::check_kind(const TarEntry& entry) {
  if (entry.type == TarEntry::Type::file) {
    if (is_image_) files_.emplace(sha256(entry.path).view());
    return {};
  }
  if (entry.size > 0 || entry.link.size() >= PATH_MAX || entry.link.find('\0') != std::string::npos)
    return error("the entry {} is damaged", printable(entry.path));
  if (entry.type == TarEntry::Type::folder) return {};
  if (entry.type != TarEntry::Type::link && entry.type != TarEntry::Type::hard_link)
    return error("the entry {} is a device or another special file", printable(entry.path));
  const bool stays = entry.type == TarEntry::Type::link
                         ? !entry.link.empty() && (is_image_ || link_stays_inside(entry))
                         : files_.contains(std::string(sha256(entry.link).view()));
  return stays ? Status() : error("the link {} points outside its folder", printable(entry.path));
}

Status ContentsCheck::add(const TarEntry& entry) {
  EGRET_TRY(check_place(entry));
  EGRET_TRY(check_kind(entry));
  if (entry.size > max_packed_bytes) return error("{} is too large", printable(entry.path));
  ++contents_.entries;
  contents_.bytes += entry.size;
  add_bytes(fmt::format("{} {:o} {} {} {} {} {}{}{}{}", static_cast<char>(entry.type), entry.mode,
                        entry.user, entry.group, entry.time, entry.size, entry.path, '\0',
                        entry.link, '\0'));
  return {};
}

Contents ContentsCheck::finish() {
  contents_.sha256 = digest_.finish().hex();
  return contents_;
}

}  // namespace egret::cli
