// JSON that holds secrets. Its memory is wiped when it is released.
#pragma once

#include <boost/json/value.hpp>

#include <optional>
#include <string_view>

#include "base/secret.h"

namespace egret::config {

using JsonObject = boost::json::object;

JsonObject empty_secret_object();

// Nothing unless `text` is one object. Of two members with one name, the later counts.
std::optional<JsonObject> parse_secret_object(std::string_view text);

Secret serialise_secret(const JsonObject& object);

// A member that is absent, or of another kind, reads as empty.
std::string_view text_in(const JsonObject& object, std::string_view name);
const JsonObject& object_in(const JsonObject& object, std::string_view name);

// A number, or the text of one.
std::optional<std::int64_t> number_in(const JsonObject& object, std::string_view name);

}  // namespace egret::config
