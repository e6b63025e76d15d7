// A head: one signed line that says how far a log had come, to be kept where the log's writers
// cannot reach it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "audit/format.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

struct Head {
  std::string key;
  Link ledger;
  std::map<std::string, Link> chains;  // By file: those whose end the ledger did not have yet.

  // Fails unless `line` is a head that is signed by the key which it names.
  static Result<Head> parse(std::string_view line);
};

// The line, without its newline. Fails if there is no log, or its ledger is damaged.
Result<std::string> make_head(const Path& state_folder);

}  // namespace egret::audit
