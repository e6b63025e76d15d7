#include "sandbox-launcher/system_secrets.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <future>

#include "base/handle.h"
#include "base/text.h"
#include "base/thread.h"
#include "sandbox-launcher/host_path.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_key_file_bytes = std::size_t{64} * 1024;

// Hidden whatever their mode is.
constexpr std::array known_system_secrets{
    "/etc/shadow",          "/etc/shadow-",         "/etc/gshadow",         "/etc/gshadow-",
    "/etc/ssl/private",     "/etc/krb5.keytab",     "/etc/pki/tls/private", "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d", "/etc/security/opasswd"};

bool is_named_like_key(std::string_view name) {
  return name.ends_with(".key") || name.ends_with("_key") || name.ends_with(".pem");
}

bool holds_private_key(const std::string& file) {
  const auto text = read_secret_file(file, max_key_file_bytes);
  return text && contains(text->reveal(), "PRIVATE KEY-----");
}

// Modes alone would not do: root owns these files, and a user may be in a group that reads them.
// Every run waits for this walk, so it uses the system's calls and not std::filesystem.
void find_system_secrets(const std::string& folder, std::vector<Path>& secrets) {
  const Handle<DIR, ::closedir> listing(::opendir(folder.c_str()));
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    struct stat info {};
    if (entry->d_type == DT_LNK || name == "." || name == ".." ||
        ::fstatat(::dirfd(listing.get()), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    const auto path = [&] { return fmt::format("{}/{}", folder, name); };
    if ((info.st_mode & S_IROTH) == 0) {
      const int wanted = S_ISDIR(info.st_mode) ? X_OK : R_OK;
      if (::access(path().c_str(), wanted) == 0) secrets.emplace_back(path());
    } else if (S_ISDIR(info.st_mode)) {
      find_system_secrets(path(), secrets);
    } else if (S_ISREG(info.st_mode) && is_named_like_key(name) && holds_private_key(path())) {
      secrets.emplace_back(path());
    }
  }
}

struct SecretSeeker {
  ~SecretSeeker() { thread.join(); }

  std::packaged_task<std::vector<Path>()> search{system_secrets};
  std::shared_future<std::vector<Path>> found = search.get_future();
  std::thread thread = thread_without_signals([this] { search(); });
};

}  // namespace

std::vector<Path> system_secrets() {
  std::vector<Path> secrets;
  for (const char* path : known_system_secrets) {
    if (is_present(path)) secrets.emplace_back(path);
  }
  find_system_secrets("/etc", secrets);
  find_system_secrets("/usr/local/etc", secrets);
  return secrets;
}

std::function<std::vector<Path>()> seek_system_secrets() {
  return [seeker = std::make_shared<SecretSeeker>()] { return seeker->found.get(); };
}

}  // namespace egret::sandbox
