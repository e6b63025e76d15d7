// The rules of one policy that bear on one request, and how they are weighed. For judge.cpp.
#pragma once

#include <vector>

#include "policy/deep/contents.h"
#include "policy/deep/deep_rule.h"
#include "policy/deep/judge.h"

namespace egret::policy {

class Docket {
 public:
  // `may_call_model` says that the request has a body or is a WebSocket, at a model's path.
  Docket(const Policy& policy, const Query& query, bool may_call_model);
  Docket(const Policy& policy, std::string_view local_server);

  // What the request must be read as. If it cannot be, it is denied.
  Subjects subjects() const { return subjects_; }
  bool tests_body() const;
  bool must_name_model() const;
  bool pins_tools() const;
  std::string terms() const;

  // `acts` are those of subjects(), and perhaps others, or why they cannot be told.
  Ruling weigh(Contents& contents, const Result<std::vector<Act>>& acts) const;

  // Whether some arguments and some request could get the act past the rules.
  bool may_allow(const Act& act) const;

 private:
  class Weighing;

  void take_stock(bool may_call_model);
  bool is_governed_endpoint() const;

  const Policy& policy_;
  Decision plain_;      // What the plain rules say, whatever the mode.
  Decision unmatched_;  // What the mode says where no rule does.
  std::vector<Bearing> deny_;
  std::vector<Bearing> ask_;
  std::vector<Bearing> allow_;
  Subjects governed_;  // Those whose acts a plain rule does not allow.
  Subjects subjects_;
};

}  // namespace egret::policy
