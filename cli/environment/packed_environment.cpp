#include "cli/environment/packed_environment.h"

#include <fcntl.h>

#include <algorithm>

#include "base/text.h"
#include "cli/console.h"
#include "cli/environment/packed_project.h"
#include "config/secret_shapes.h"
#include "sandbox-launcher/environment/tree.h"

namespace egret::cli {
namespace {

// Files up to this size are read whole, and can be left out for what they hold.
constexpr std::size_t max_screened_bytes = std::size_t{256} * 1024;

using ByteSource = std::function<Status(const ByteSink&)>;

bool is_log_or_shadow(std::string_view path) {
  return path.starts_with("var/log/") || path.starts_with("etc/shadow") ||
         path.starts_with("etc/gshadow") || contains(path, "/_logs/") || path.ends_with(".log");
}

// Errs toward yes, since a tool does without its settings.
bool settings_hold_login(std::string_view name, std::string_view text) {
  const auto holds_one = [](std::string_view line) {
    return config::kind_of_secret(line).has_value();
  };
  return speaks_of_login(name, text) || std::ranges::any_of(split(text, '\n'), holds_one);
}

// Source code that only quotes the marker does not have it at the start of a line.
bool holds_private_key(std::string_view text) {
  if (!contains(text, "PRIVATE KEY")) return false;
  const auto lines = split(text, '\n');
  return std::ranges::any_of(lines, [](std::string_view line) {
    return line.starts_with("-----BEGIN ") && contains(line, "PRIVATE KEY");
  });
}

bool is_source_file(std::string_view path) {
  const Path ending = Path(path).extension();
  return ending == ".py" || ending == ".pyc" || ending == ".js" || ending == ".md";
}

class PackingPass {
 public:
  PackingPass(bool is_image, const std::vector<std::string>& phantoms, TarWriter* writer)
      : is_image_(is_image), phantoms_(phantoms), writer_(writer), check_(is_image) {}

  Status add(const TarEntry& entry, const ByteSource& source) {
    using Type = TarEntry::Type;
    if (entry.type == Type::link && !is_image_ && !link_stays_inside(entry))
      return leave_out(entry, "it is a link to a place outside the environment");
    if (entry.type == Type::link || entry.type == Type::folder) return keep(entry, {});
    if (entry.type == Type::hard_link && !left_out_.contains(entry.link)) return keep(entry, {});
    if (entry.type != Type::file || is_log_or_shadow(entry.path)) return leave_out(entry, "");
    if (entry.size > max_screened_bytes) return keep(entry, source);

    std::string text;
    EGRET_TRY(source([&text](std::string_view bytes) {
      text += bytes;
      return Status();
    }));
    const std::string name = Path(entry.path).filename();
    if (is_tool_settings_name(name) && (has_phantom(text) || settings_hold_login(name, text)))
      return leave_out(entry, "it may hold a login");
    if (holds_private_key(text) && !is_source_file(name))
      return leave_out(entry, "it holds a private key");
    return keep(entry, [&text](const ByteSink& sink) { return sink(text); });
  }

  Contents finish() { return check_.finish(); }

 private:
  bool has_phantom(std::string_view text) const {
    return std::ranges::any_of(phantoms_, [text](const auto& one) { return contains(text, one); });
  }

  Status leave_out(const TarEntry& entry, std::string_view reason) {
    left_out_.insert(entry.path);
    if (writer_ == nullptr && !reason.empty())
      say("warning: the environment's {} is left out: {}", printable(entry.path), reason);
    return {};
  }

  Status keep(const TarEntry& entry, const ByteSource& source) {
    EGRET_TRY(check_.add(entry));
    if (writer_ != nullptr) {
      TarEntry packed = entry;
      packed.path.insert(0, packed_environment);
      if (entry.type == TarEntry::Type::hard_link) packed.link.insert(0, packed_environment);
      EGRET_TRY(writer_->begin(packed));
    }
    std::size_t longest = 0;
    for (const std::string& phantom : phantoms_) longest = std::max(longest, phantom.size());
    std::string recent;
    std::uint64_t size = 0;
    const auto take = [&](std::string_view bytes) -> Status {
      size += bytes.size();
      check_.add_bytes(bytes);
      if (writer_ != nullptr) return writer_->write(bytes);
      if (phantoms_.empty()) return {};
      recent.erase(0, recent.size() - std::min(recent.size(), longest)).append(bytes);
      if (!has_phantom(recent)) return {};
      return error(
          "the environment's {} holds the phantom of a credential; have the build remove it",
          printable(entry.path));
    };
    if (source) EGRET_TRY(source(take));
    return size == entry.size ? Status() : error("{} has just changed", printable(entry.path));
  }

  bool is_image_;
  const std::vector<std::string>& phantoms_;
  TarWriter* writer_;
  ContentsCheck check_;
  std::set<std::string> left_out_;
};

Status pass_tree_item(PackingPass& pass, const sandbox::TreeItem& item, std::string& buffer) {
  const mode_t mode = item.info.st_mode;
  TarEntry entry{.path = item.path,
                 .mode = mode & 0777,
                 .time = static_cast<std::uint64_t>(std::max<time_t>(item.info.st_mtime, 0))};
  if (S_ISDIR(mode)) {
    entry.type = TarEntry::Type::folder;
    return pass.add(entry, {});
  }
  if (S_ISLNK(mode)) {
    entry.type = TarEntry::Type::link;
    EGRET_ASSIGN(entry.link, item.link_text());
    return pass.add(entry, {});
  }
  entry.size = static_cast<std::uint64_t>(item.info.st_size);
  EGRET_ASSIGN(const Fd file, item.open());
  return pass.add(entry, [&](const ByteSink& sink) -> Status {
    for (;;) {
      const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
      if (count < 0) return system_error("cannot read {}", printable(item.path));
      if (count == 0) return {};
      EGRET_TRY(sink({buffer.data(), static_cast<std::size_t>(count)}));
    }
  });
}

Status pass_image_files(PackingPass& pass, const Fd& files) {
  if (::lseek(files.get(), 0, SEEK_SET) != 0) return system_error("cannot read the image's files");
  EGRET_ASSIGN(TarReader reader, TarReader::open(files));
  for (;;) {
    auto entry = reader.next();
    if (!entry) return error("cannot read the engine's export: {}", entry.error().message);
    if (!*entry) return {};
    (*entry)->mode &= 07777;
    EGRET_TRY(pass.add(**entry, [&reader](const ByteSink& sink) { return reader.read(sink); }));
  }
}

}  // namespace

Result<PackedEnvironment> PackedEnvironment::open(const Cache& cache,
                                                  const Environment& environment) {
  PackedEnvironment packed;
  packed.tree_ = environment.entry.tree();
  const auto listed = read_file(environment.entry.phantoms_file(), max_manifest_bytes);
  if (!listed && listed.error().code != ENOENT) return listed.error();
  if (listed) {
    // A shorter one would be found by chance.
    constexpr std::size_t shortest_telling_phantom = 8;
    for (const auto line : split(*listed, '\n')) {
      if (line.size() >= shortest_telling_phantom && !line.starts_with("egret-phantoms "))
        packed.phantoms_.emplace_back(line);
    }
  }
  if (!environment.image) return packed;

  // An entry that is never finished, so that the container is removed whatever happens.
  EGRET_ASSIGN(const CacheEntry spool, cache.begin(Cache::slot_for({}, "export")));
  EGRET_ASSIGN(const auto layer, spool.claim_layer(environment.image->engine));
  EGRET_ASSIGN(packed.image_files_, open_file(spool.scratch() / "files", O_RDWR | O_CREAT));
  EGRET_TRY(layer.export_files(environment.image->id, packed.image_files_));
  return packed;
}

Result<Contents> PackedEnvironment::pass(TarWriter* writer) const {
  PackingPass pass(static_cast<bool>(image_files_), phantoms_, writer);
  std::string buffer(max_screened_bytes, '\0');
  const auto visit = [&](const sandbox::TreeItem& item) {
    return pass_tree_item(pass, item, buffer);
  };
  EGRET_TRY(image_files_ ? pass_image_files(pass, image_files_) : sandbox::walk_tree(tree_, visit));
  return pass.finish();
}

}  // namespace egret::cli
