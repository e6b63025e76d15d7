#include "cli/review/keeping.h"

namespace egret::cli {

Path review_folder(const Path& state_folder, std::string_view run) {
  return state_folder / "reviews" / run;
}

Result<Fd> begin_review(const sandbox::SandboxPlan& /*plan*/, std::string_view /*agent*/) {
  return Fd();
}

void end_review(const sandbox::SandboxPlan& /*plan*/, RunLog& /*log*/, std::string_view /*agent*/) {
}

}  // namespace egret::cli
