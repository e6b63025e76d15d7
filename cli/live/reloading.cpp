#include "cli/live/reloading.h"

#include <algorithm>

#include "base/text.h"
#include "cli/console.h"

namespace egret::cli {

bool uses_policy(const control::LiveRun& run, const Path& policy) {
  return std::ranges::any_of(run.policies,
                             [&](const std::string& own) { return is_same_file(own, policy); });
}

control::Message reload_request(const std::optional<Path>& only) {
  control::Message request;
  request.set("command", "reload");
  if (only) request.set("policy", only->string());
  return request;
}

bool reload_runs(const Path& state_folder, const std::vector<control::LiveRun>& runs,
                 const std::optional<Path>& only) {
  return tell_runs(state_folder, runs, reload_request(only));
}

bool goes_by(const control::LiveRun& run, const std::string& name) {
  return run.id == name || (!name.empty() && run.details.text("name") == name) ||
         std::ranges::find(run.agents, name) != run.agents.end();
}

bool tell_runs(const Path& state_folder, const std::vector<control::LiveRun>& runs,
               const control::Message& request) {
  bool all_well = true;
  for (const control::LiveRun& run : runs) {
    const auto answer = control::ask(state_folder, run, request);
    const auto tell = [&run](std::string_view text) {
      say("run {}: {}", printable(run.id), printable(text));
    };
    if (answer) {
      std::ranges::for_each(answer->texts("messages"), tell);
      std::ranges::for_each(answer->texts("errors"), tell);
    } else {
      tell(answer.error().message);
    }
    all_well = all_well && answer && answer->texts("errors").empty();
  }
  return all_well;
}

}  // namespace egret::cli
