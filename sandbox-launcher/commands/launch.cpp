#include "sandbox-launcher/commands/launch.h"

#include "base/text.h"

namespace egret::sandbox::commands {

std::string Launch::encode() const {
  std::string bytes = process;
  for (const Path* path : {&folder, &called, &program}) (bytes += '\0') += path->native();
  for (const std::string& word : words) (bytes += '\0') += word;
  return bytes;
}

std::optional<Launch> Launch::decode(std::string_view bytes) {
  const auto parts = split(bytes, '\0');
  if (parts.size() < 4) return std::nullopt;
  return Launch{
      std::string(parts[0]), parts[1], parts[2], parts[3], {parts.begin() + 4, parts.end()}};
}

}  // namespace egret::sandbox::commands
