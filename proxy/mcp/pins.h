// Tools as they were first seen: `pins/AGENT/ID.json` in the state folder, and beside it `ID.new`
// for the latest that differed. A file is linked or renamed into place whole, so any number of
// threads and processes can share the folder, and none waits for a lock or for the disk.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace boost::json {
class value;
}  // namespace boost::json

namespace egret::proxy::mcp {

inline constexpr std::size_t max_pins = 2000;  // For one agent.
inline constexpr std::size_t max_pinned_text = 16 << 10;

struct Pin {
  std::string agent;
  std::string server;  // A URL, or `stdio/NAME`.
  std::string tool;
  std::string digest;  // Of its title, description, schemas and annotations, in hex.
  std::string text;    // The same for people, in lines. It may have been cut short.
  std::string time;
};

// Sets `digest` and `text`. Neither depends on the order of keys, on spacing or on escapes.
Pin describe_tool(const boost::json::value& tool);

// For the tools of one list.
class PinCheck {
 public:
  PinCheck(const Path& state_folder, std::string_view agent);

  // Whether the tool is as it was pinned. One that is new is pinned now.
  Result<bool> holds(const Pin& seen);

 private:
  Status make_room();

  Path folder_;
  std::size_t checked_ = 0;
  std::optional<std::size_t> stored_;
};

struct StoredPin {
  Path file;
  Result<Pin> pinned;
  std::optional<Pin> changed;

  Status accept() const;  // Pins `changed`.
  Status forget() const;
};

// By agent, server and tool. Those that cannot be read come first.
Result<std::vector<StoredPin>> stored_pins(const Path& state_folder);

}  // namespace egret::proxy::mcp
