#include "cli/sharing/schema.h"

#include "base/encoding.h"
#include "base/environment.h"
#include "config/embedded.h"

namespace egret::cli {
namespace {

constexpr std::string_view schema_file_name = "policy.schema.json";

bool holds_schema(const Path& file) {
  const auto text = read_file(file, policy_schema().size());
  return text && *text == policy_schema();
}

Result<Path> schema_on_disk() {
  std::error_code failure;
  const Path program = std::filesystem::read_symlink("/proc/self/exe", failure);
  Path installed = program.parent_path().parent_path() / "share/egret" / schema_file_name;
  if (!failure && holds_schema(installed)) return installed;

  EGRET_ASSIGN(const Path state, open_state_folder());
  Path copy = state / schema_file_name;
  if (!holds_schema(copy)) EGRET_TRY(replace_file(copy, policy_schema()));
  return copy;
}

}  // namespace

std::string_view policy_schema() { return config::embedded_files("schema").at(0).text; }

// A URL, since the comment's value ends at a space.
Result<std::string> schema_comment() {
  EGRET_ASSIGN(const Path file, schema_on_disk());
  std::string line = "# yaml-language-server: $schema=file://";
  for (const Path& part : file.relative_path()) line += "/" + percent_encode(part.native());
  return line + "\n";
}

}  // namespace egret::cli
