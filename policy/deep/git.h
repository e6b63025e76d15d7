// What a request to a git repository does, over smart HTTP and Git LFS.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/deep/contents.h"

namespace egret::policy {

inline constexpr std::size_t max_push_commands_bytes = std::size_t{4} << 20;

// From the least that a request can do to the most.
enum class GitService { fetch, lfs_write, lfs_batch, receive_pack };

// The most that any reading of the path can do.
GitService git_service_of(const Query& query);

// What comes before a push's pack.
struct PushCommands {
  std::vector<Act> acts;        // None in the probe that goes before a large push.
  bool reports_status = false;  // Whether its client will read a report,
  bool has_side_band = false;   // and in which framing.

  static Result<PushCommands> parse(std::string_view start);

  // The same for a message, which must be whole if it is compressed.
  static Result<PushCommands> of(Contents& contents);
};

// Is shown the start of a push as it grows, and says when parse() has all that it will read.
class PushCommandsEnd {
 public:
  bool operator()(std::string_view start);

 private:
  std::size_t checked_ = 0;
};

// At least one act.
Result<std::vector<Act>> git_acts(Contents& contents);

}  // namespace egret::policy
