#pragma once

#include "proxy/pipeline/stage.h"

namespace egret::proxy {

// Gets a request the present values of its credentials that run out, and waits if they must be
// fetched. Only the requests that need them wait, or are refused.
class Renewal final : public Gate, public Filter {
 public:
  bool holds(const Request& request) const override;
  net::Task<std::optional<Denial>> wait(Request& request, Journal& journal) const override;

  // After a 401 the next request gets new values.
  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
};

// Has new values scrubbed from responses and concealed in the log, and records the `change`.
void take_note_of(const vault::Grant& grant, const vault::Credential& credential,
                  std::string_view change, const Request& request, Journal& journal);

}  // namespace egret::proxy
