// The named values in a query or a form.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/head.h"

namespace egret::http {

struct Parameter {
  std::string name;        // Decoded.
  std::string_view value;  // As it was sent: a view of the text.
  bool certain = true;     // Whether every server would find it, and not take it for other text.
};

// Some servers split a query at `;` as well as at `&`, so this does too.
std::vector<Parameter> parameters_of(std::string_view query);

// Whether a server might read the request's body as a form, URL-encoded or multipart.
bool may_be_form(const RequestHead& head);

// The fields of such a body. Nothing if it is compressed, or its type is ambiguous.
std::optional<std::vector<Parameter>> form_fields(const RequestHead& head, std::string_view body);

}  // namespace egret::http
