// The calls of AWS's APIs, and of MinIO's, that answer with a working credential or set one.
#pragma once

#include <optional>
#include <string>

#include "proxy/aws/signature.h"

namespace egret::proxy::aws {

// Whether the call's name may be in its body.
bool may_name_call_in_body(const http::RequestHead& head, const Signature& signature);

// The call's name, if it is or may be one of them. `body` is whole if the function above says so.
std::optional<std::string> issuing_call_in(const http::RequestHead& head,
                                           const Signature& signature, std::string_view body);

}  // namespace egret::proxy::aws
