// How a request is put to the operator. No I/O.
#pragma once

#include "proxy/oversight/approvals.h"
#include "proxy/pipeline/request.h"

namespace egret::proxy {

// Whether `dlp` has found something in it to ask about.
bool has_finding_to_ask_about(const Request& request);

// What an answer for the run covers: the method, the URL less its query, the acts, the
// credentials, and the very findings that were asked about.
Digest scope_of(const Request& request);

// The request must have its whole body. Nothing that is shown holds a real value or a finding's
// text.
Approvals::Question question_about(const Request& request);

}  // namespace egret::proxy
