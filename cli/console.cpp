#include "cli/console.h"

#include <atomic>
#include <cstdio>

#include "audit/timestamp.h"
#include "base/json_writer.h"

namespace egret::cli {
namespace {

std::atomic<bool> debug_enabled = false;
std::atomic<bool> json_enabled = false;

void write_message(std::string_view level, std::string_view message) {
  std::fflush(stdout);
  std::string line;
  if (json_enabled) {
    for (const std::string_view prefix : {"warning: ", "debug: "}) {
      if (!message.starts_with(prefix)) continue;
      level = prefix.substr(0, prefix.find(':'));
      message.remove_prefix(prefix.size());
    }
    JsonWriter json(line);
    json.text("time", audit::timestamp(audit::current_time()));
    json.text("level", level).text("message", message).close();
  } else {
    line = fmt::format("egret: {}", message);
  }
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void print_line(std::string_view line) {
  if (!line.empty()) std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
}

void say_line(std::string_view message) { write_message("info", message); }

void complain(std::string_view message) { write_message("error", message); }

void use_json_messages() { json_enabled = true; }

void debug(std::string_view message) {
  if (debug_enabled) say("debug: {}", message);
}

void set_debug(bool enabled) { debug_enabled = enabled; }

Status finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return system_error("cannot write the output");
  }
  return {};
}

}  // namespace egret::cli
