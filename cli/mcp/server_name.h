#pragma once

#include <span>
#include <string>
#include <string_view>

namespace egret::cli {

// Whether a rule can say just this name after `stdio/`.
bool is_server_name(std::string_view name);

// The name of the program or, if that only launches others, of what it launches: `server-git` for
// `npx -y @acme/server-git@2 .`. Empty if the command gives none.
std::string server_name_of(std::span<const std::string> command);

// The words up to what the command launches. A server is often given its key after those.
std::span<const std::string> without_arguments(std::span<const std::string> command);

}  // namespace egret::cli
