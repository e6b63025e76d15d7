// The form of a pack: docs/environments.md describes it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/running_digest.h"
#include "cli/environment/tar.h"

namespace egret::cli {

inline constexpr std::string_view manifest_entry = "manifest.json";
inline constexpr std::string_view packed_project = "project/";
inline constexpr std::string_view packed_environment = "environment/";

inline constexpr std::size_t max_manifest_bytes = std::size_t{16} * 1024 * 1024;

// What a pack's environment comes to.
struct Contents {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::string sha256;

  bool operator==(const Contents&) const = default;
};

struct Manifest {
  struct File {
    std::string path;
    std::uint64_t size = 0;
    std::string sha256;
    bool is_program = false;
  };

  std::string policy;  // One of `files`.
  std::vector<File> files;

  std::string kind;  // Of its environment: none, tree or image.
  std::string architecture;
  std::string key;
  std::string runtime;
  std::map<std::string, std::string> variables;  // The image's.
  Contents contents;

  std::string json() const;

  // The paths in the result are fit to be made below a folder, and to be printed.
  static Result<Manifest> parse(std::string_view text);

  // Fails if an archive of that size has no honest reason to hold so much.
  Status check_expansion(std::uint64_t archive_size) const;
};

// Fails unless `path` is fit to be a project's file in a pack.
Status check_project_path(std::string_view path);

// Whether a link in a tree leads to the environment itself, or to the system's programs.
bool link_stays_inside(const TarEntry& link);

// Checks an environment's entries as they pass, and sums them up. They must come as walk_tree()
// gives them, so none can be there twice, or be below anything but a folder that came before it.
class ContentsCheck {
 public:
  explicit ContentsCheck(bool is_image) : is_image_(is_image) {}

  // Its path is from the environment's top.
  Status add(const TarEntry& entry);
  void add_bytes(std::string_view bytes) { digest_.add(bytes); }

  const Contents& so_far() const { return contents_; }
  Contents finish();

 private:
  Status check_place(const TarEntry& entry);
  Status check_kind(const TarEntry& entry);

  bool is_image_;
  RunningDigest digest_;
  Contents contents_;
  std::vector<std::string> last_;
  bool last_is_folder_ = true;
  std::set<std::string> files_;  // Digests of the paths that a hard link may name.
};

}  // namespace egret::cli
