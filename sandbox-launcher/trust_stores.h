// Puts egret's CA where each kind of client looks for roots. Call these after the last host mount.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox-launcher/layout.h"

namespace egret::sandbox {

// The host's bundle of root certificates.
std::optional<Path> system_roots();

// The system's roots and `ca_certificate`, as one PEM file.
Result<std::string> root_bundle(std::string_view ca_certificate);

// Lays that bundle over the system's. Returns its path.
Result<Path> replace_roots(Layout& layout, std::string_view ca_certificate);

// Lays the same roots over the trust store of each JDK that is read-only inside. Java has no
// variable for this but JAVA_TOOL_OPTIONS, which makes every JVM print a line.
void replace_java_roots(Layout& layout, const Path& bundle);

// Gives Chromium a copy of `database` that lasts for the run. It must be writable, and what an
// earlier run left in HOME must not count.
void mount_nss_database(Layout& layout, const Path& home,
                        const std::map<std::string, std::string>& database);

}  // namespace egret::sandbox
