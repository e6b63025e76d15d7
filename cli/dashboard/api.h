// The REST API. config/dashboard/openapi.json describes it. Each handler is safe on any thread.
#pragma once

#include <map>

#include "base/file.h"
#include "cli/fleet/access.h"
#include "control/channel.h"
#include "control/web/server.h"

namespace egret::cli {

using control::WebReply;

struct ApiCall {
  const Path& state_folder;
  const std::shared_ptr<const FleetAccess>& fleet;  // If not null, runs and the log are its.
  const control::WebCall& request;
  std::string subject;  // The last part of a path such as /api/agents/{run}.
  std::map<std::string, std::vector<std::string>> query;  // It has only names that the route takes.

  // The last value, if there is one.
  std::optional<std::string> parameter(const std::string& name) const;
  Result<bool, WebReply> is_on(const std::string& name) const;

  // A JSON object with none but these members, of which a null one counts as absent.
  Result<control::Message, WebReply> body_with(
      std::initializer_list<std::string_view> members) const;
};

WebReply answer_call(const Path& state_folder, const std::shared_ptr<const FleetAccess>& fleet,
                     const control::WebCall& request);

// For a step whose failure has this status.
template <typename T>
Result<T, WebReply> or_status(int status, Result<T> result) {
  if (!result) return WebReply::failure(status, result.error().message);
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return std::move(*result);
  }
}

// `{"NAME": [ITEMS]}`
control::Message listing(std::string_view name, const std::vector<control::Message>& items);

WebReply get_agents(const ApiCall& call);
WebReply post_agent(const ApiCall& call);
WebReply delete_agent(const ApiCall& call);
WebReply get_approvals(const ApiCall& call);
WebReply post_approval(const ApiCall& call);
WebReply get_audit(const ApiCall& call);
WebReply get_events(const ApiCall& call);
WebReply get_report(const ApiCall& call);
WebReply get_chain(const ApiCall& call);

}  // namespace egret::cli
