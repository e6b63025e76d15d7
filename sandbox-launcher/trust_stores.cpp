#include "sandbox-launcher/trust_stores.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/environment.h"
#include "base/text.h"
#include "tls-mitm/java_store.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_bundle_bytes = std::size_t{16} * 1024 * 1024;

// Debian, Fedora (twice), openSUSE, and Alpine or Arch.
constexpr std::array root_bundles{"/etc/ssl/certs/ca-certificates.crt",
                                  "/etc/pki/tls/certs/ca-bundle.crt",
                                  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                  "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

constexpr std::array system_java_homes{"/usr/lib/jvm/*", "/usr/lib64/jvm/*", "/usr/java/*"};
// Where a mounted folder keeps JDKs: itself, conda, SDKMAN, asdf or mise, and Homebrew.
constexpr std::array mounted_java_homes{"", "lib/jvm", "java/*", "installs/java/*",
                                        "opt/openjdk*/libexec"};
// Java 8 has the `jre`. A `jssecacerts` is used in preference.
constexpr std::array java_stores{"lib/security/cacerts", "lib/security/jssecacerts",
                                 "jre/lib/security/cacerts", "jre/lib/security/jssecacerts"};

// The real paths of folders that may be JDKs.
std::set<Path> java_homes(const SandboxPlan& plan) {
  std::set<Path> homes;
  const auto add = [&](const Path& pattern) {
    if (!pattern.is_absolute()) return;
    for (const Path& match : expand(pattern).matches) {
      if (is_folder(match)) homes.insert(resolve(match).path);
    }
  };
  for (const char* pattern : system_java_homes) add(pattern);
  for (const Mount& mount : plan.mounts) {
    if (mount.kind != Mount::Kind::host || mount.writable) continue;
    for (const char* pattern : mounted_java_homes) add(mount.source / pattern);
    const Path name = mount.source.filename();
    if (name == ".jdks" || name == "jdks") add(mount.source / "*");  // IntelliJ's and Gradle's.
  }
  add(variable("JAVA_HOME").value_or(""));
  const std::string search_path = variable("PATH").value_or("");
  for (const auto entry : split(search_path, ':')) {
    const Path java = Path(entry) / "java";
    if (java.is_absolute() && is_file(java)) add(resolve(java).path.parent_path().parent_path());
  }
  return homes;
}

}  // namespace

std::optional<Path> system_roots() {
  const auto* found = std::ranges::find_if(root_bundles, is_file);
  if (found == root_bundles.end()) return std::nullopt;
  return *found;
}

Result<std::string> root_bundle(std::string_view ca_certificate) {
  std::string bundle;
  if (const auto roots = system_roots()) {
    EGRET_ASSIGN(bundle, read_file(*roots, max_bundle_bytes));
    if (!bundle.ends_with('\n')) bundle += '\n';
  }
  bundle += ca_certificate;
  return bundle;
}

Result<Path> replace_roots(Layout& layout, std::string_view ca_certificate) {
  EGRET_ASSIGN(std::string bundle, root_bundle(ca_certificate));
  const std::string name = "ca-bundle.pem";
  for (const char* path : root_bundles) {
    layout.replace(path, name);
    layout.replace_in_image(path, name);
  }
  return layout.add_file(name, std::move(bundle));
}

void replace_java_roots(Layout& layout, const Path& bundle) {
  const SandboxPlan& plan = layout.plan();
  const std::string name = "cacerts";
  layout.add_file(name, tls::make_java_store(plan.files.at(bundle.filename())));
  layout.replace_in_image("/etc/ssl/certs/java/cacerts", name);
  if (const auto home = plan.image.variables.find("JAVA_HOME");
      home != plan.image.variables.end()) {
    for (const char* store : {"lib/security/cacerts", "jre/lib/security/cacerts"}) {
      layout.replace_in_image((Path("/") / home->second / store).lexically_normal(), name);
    }
  }
  for (const Path& home : java_homes(plan)) {
    for (const char* store : java_stores) {
      if (!is_file(home / store)) continue;
      // A distribution's JDKs all link to one store. Any other link may lead to nothing inside.
      const Path shared = resolve(home / store).path;
      const Path path = below(shared, "/etc") ? shared : home / store;
      // In a writable folder, a cover would keep the agent from replacing its own JDK.
      if (!plan.mount_holding(resolve(path.parent_path()).path).writable) {
        layout.replace(path, name);
      }
    }
  }
}

void mount_nss_database(Layout& layout, const Path& home,
                        const std::map<std::string, std::string>& database) {
  const Path folder = home / ".pki/nssdb";
  if (layout.plan().mount_holding(folder).kind != Mount::Kind::home) return;
  layout.mount({.kind = Mount::Kind::memory,
                .target = folder,
                .writable = true,
                .reason = "Chromium's trust store, in memory",
                .contents = database});
}

}  // namespace egret::sandbox
