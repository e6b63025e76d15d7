// Each target reads any bytes, and throws if the product breaks one of its properties on them. It
// returns whether the product accepted them. docs/fuzzing.md lists the properties.
#pragma once

#include <string_view>

namespace egret::fuzz {

bool bodies(std::string_view bytes);
bool client_hello(std::string_view bytes);
bool dns(std::string_view bytes);
bool graphql(std::string_view bytes);
bool http1(std::string_view bytes);
bool http2(std::string_view bytes);
bool mcp(std::string_view bytes);
bool paths(std::string_view bytes);
bool push(std::string_view bytes);
bool records(std::string_view bytes);
bool rules(std::string_view bytes);
bool scrub(std::string_view bytes);
bool signatures(std::string_view bytes);
bool socks(std::string_view bytes);
bool tokens(std::string_view bytes);
bool usage(std::string_view bytes);
bool websocket(std::string_view bytes);

}  // namespace egret::fuzz
