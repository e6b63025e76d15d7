// Reads a `.env` file, in the dialect that dotenv, Compose and shells have in common.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/secret.h"

namespace egret::vault {

struct EnvImport {
  std::map<std::string, Secret> values;  // Of two with one name, the later.
  std::vector<std::string> skipped;      // `LINE: why`.
};

// An error begins `LINE: `. Nothing that it says holds any of a value.
Result<EnvImport> parse_env_file(std::string_view bytes);

}  // namespace egret::vault
