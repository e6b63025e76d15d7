#include "sandbox-launcher/system_folders.h"

#include <pwd.h>

#include <algorithm>
#include <array>

#include "base/address.h"
#include "base/text.h"

namespace egret::sandbox {
namespace {

constexpr std::size_t max_system_file_bytes = std::size_t{16} * 1024 * 1024;

constexpr std::array program_folders{"/usr",   "/bin",    "/sbin", "/lib",       "/lib32",
                                     "/lib64", "/libx32", "/etc",  "/nix/store", "/gnu/store"};

void mount_devices(Layout& layout) {
  using Kind = Mount::Kind;
  layout.mount({.kind = Kind::memory, .target = "/dev", .reason = "holds only what follows"});
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"}) {
    const Path node = Path("/dev") / name;
    if (!is_present(node)) continue;
    layout.mount({.kind = Kind::device, .target = node, .source = node, .reason = "system"});
  }
  layout.mount(
      {.kind = Kind::terminals, .target = "/dev/pts", .writable = true, .reason = "terminals"});
  if (layout.plan().in_container()) return;  // The engine makes the links.
  layout.link({{"/dev/ptmx", "pts/ptmx"},
               {"/dev/fd", "/proc/self/fd"},
               {"/dev/stdin", "/proc/self/fd/0"},
               {"/dev/stdout", "/proc/self/fd/1"},
               {"/dev/stderr", "/proc/self/fd/2"}});
}

// An account from a directory service is not in /etc/passwd, and the service is out of reach.
void add_own_account(Layout& layout) {
  auto accounts = read_file("/etc/passwd", max_system_file_bytes);
  if (!accounts) return;
  const std::string uid = std::to_string(::geteuid());
  for (const auto line : split(*accounts, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() > 2 && fields[2] == uid) return;
  }
  const passwd* account = ::getpwuid(::geteuid());
  if (account == nullptr) return;
  if (!accounts->ends_with('\n')) *accounts += '\n';
  layout.add_file("passwd", fmt::format("{}{}:x:{}:{}::{}:/bin/sh\n", *accounts, account->pw_name,
                                        uid, ::getegid(), account->pw_dir));
  layout.replace("/etc/passwd", "passwd");
}

}  // namespace

void mount_host_programs(Layout& layout) {
  for (const char* name : program_folders) {
    const Resolved folder = resolve(name);
    if (!folder.exists) continue;
    layout.link(folder.links);
    if (!layout.shows(folder.path)) layout.share(folder, false, "system");
  }
  layout.link({{"/var/run", "/run"}});
}

void mount_system_folders(Layout& layout) {
  using Kind = Mount::Kind;
  for (const char* name : {"/tmp", "/var/tmp", "/run", "/dev/shm"}) {
    layout.mount({.kind = Kind::memory, .target = name, .writable = true, .reason = "in memory"});
  }
  layout.mount({.kind = Kind::files, .target = files_folder, .reason = "made by egret"});
  layout.mount({.kind = Kind::processes,
                .target = "/proc",
                .writable = true,
                .reason = "its own processes"});
  layout.mount({.kind = Kind::kernel, .target = "/sys", .reason = "system"});
  mount_devices(layout);
}

void replace_name_service(Layout& layout) {
  const auto replace = [&](const std::string& name, std::string contents) {
    layout.add_file(name, std::move(contents));
    layout.replace("/etc/" + name, name);
    layout.replace_in_image("/etc/" + name, name);
  };
  replace("resolv.conf", fmt::format("nameserver {}\n", IpAddress::v4(own_address).text()));
  // The host's own entries are left out, so that every other name goes to the gateway.
  replace("hosts", fmt::format("127.0.0.1 localhost\n127.0.1.1 {}\n::1 localhost\n", host_name));
  replace("hostname", fmt::format("{}\n", host_name));
  replace("nsswitch.conf",
          "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n");
  if (!layout.plan().in_container()) add_own_account(layout);
}

}  // namespace egret::sandbox
