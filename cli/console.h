// Results go to stdout, and messages to stderr. Pass text that someone else wrote through
// printable() first.
#pragma once

#include <fmt/format.h>

#include <string_view>

#include "base/result.h"

namespace egret::cli {

void print_line(std::string_view line);
void say_line(std::string_view message);

// One line of a result.
template <typename... Args>
void print(fmt::format_string<Args...> format, Args&&... args) {
  print_line(fmt::format(format, std::forward<Args>(args)...));
}

// A message for the operator, after `egret: `.
template <typename... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  say_line(fmt::format(format, std::forward<Args>(args)...));
}

// A message about a failure that the program outlives, or ends with.
void complain(std::string_view message);

// From now on each message is a JSON object, with `time`, `level` and `message`.
void use_json_messages();

// A message that only `--debug` shows.
void debug(std::string_view message);
void set_debug(bool enabled);

// Flushes stdout. Fails if any of the result could not be written.
Status finish_output();

}  // namespace egret::cli
