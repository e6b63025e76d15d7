#pragma once

#include <string>
#include <vector>

namespace egret::sandbox::commands {

// `words` with `[hidden]` for what its place shows to be a secret: `--password=x`, `--token x`,
// `API_KEY=x`, mysql's `-pX` and its kin, a URL's password, and a header that carries a login. A
// word that holds a script is searched as well.
std::vector<std::string> without_passwords(std::vector<std::string> words);

}  // namespace egret::sandbox::commands
