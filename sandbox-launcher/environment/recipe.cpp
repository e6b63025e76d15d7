#include "sandbox-launcher/environment/recipe.h"

#include <algorithm>
#include <map>

#include "base/duration.h"
#include "base/text.h"
#include "policy/policy.h"

namespace egret::sandbox {
namespace {

// One argument of a program can be no longer than 128 KiB.
constexpr std::size_t max_build_script_bytes = std::size_t{100} * 1024;

bool is_package_word(std::string_view word) {
  const auto is_plain = [](char c) { return is_alnum(c) || contains("._-", {&c, 1}); };
  return !word.empty() && is_alnum(word.front()) && std::ranges::all_of(word, is_plain);
}

Result<std::vector<Path>> read_build_inputs(const config::Node& node) {
  EGRET_ASSIGN(const auto items, node.items());
  std::vector<Path> inputs;
  for (const config::Node& item : items) {
    EGRET_ASSIGN(const std::string written, item.text());
    const Path path = (Path(written) / "").lexically_normal().parent_path();
    if (path.empty() || path == "." || path.is_absolute() || *path.begin() == ".." ||
        written.starts_with('~') || written.find('\0') != std::string::npos) {
      return item.error("an input is a path below the workspace, such as requirements.txt");
    }
    if (contains(written, "**")) return item.error("an input has no `**`; name the folder");
    inputs.push_back(path);
  }
  return inputs;
}

Status read_build_options(const config::Node& node, BuildRecipe& build) {
  EGRET_TRY(policy::Policy().add_rules(node));
  EGRET_ASSIGN(build.credentials, node["credentials"].texts());
  if (node["inputs"].present()) {
    EGRET_ASSIGN(build.inputs, read_build_inputs(node["inputs"]));
  }
  if (node["timeout"].present()) {
    EGRET_ASSIGN(const std::string text, node["timeout"].text());
    const auto length = parse_duration(text);
    if (!length || length->count() <= 0) return node["timeout"].error("write a time, such as 45m");
    build.timeout = *length;
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> read_runtime(const config::Node& node) {
  EGRET_ASSIGN(const auto items, node.items());
  std::map<std::string, std::string> versions;
  for (const config::Node& item : items) {
    if (item.is_map()) return item.error("write no space after the colon, as in python:3.12");
    EGRET_ASSIGN(const std::string text, item.text());
    const auto parts = split(trim(text), ':');
    if (parts.size() > 2 || !std::ranges::all_of(parts, is_package_word) ||
        (parts.size() == 2 && !is_digit(parts[1].front()))) {
      return item.error("write a conda-forge package as NAME or NAME:VERSION, like python:3.12");
    }
    const std::string name = iequals(parts[0], "node") ? "nodejs" : to_lower(parts[0]);
    // micromamba would take such a word for a file of packages.
    for (const char* ending : {".yml", ".yaml", ".txt", ".json", ".lock", ".conda", ".bz2"}) {
      if (text.ends_with(ending)) return item.error("name a package here, and not a file");
    }
    if (!versions.emplace(name, parts.size() == 2 ? parts[1] : "").second) {
      return item.error(fmt::format("{} is in the runtime already; keep one version", name));
    }
  }
  if (versions.contains("python")) versions.try_emplace("pip");
  std::vector<std::string> packages;
  packages.reserve(versions.size());
  for (const auto& [name, version] : versions)
    packages.push_back(version.empty() ? name : fmt::format("{}={}", name, version));
  return packages;
}

Result<std::optional<BuildRecipe>> read_build(const config::Node& node) {
  if (!node.present()) return std::nullopt;
  BuildRecipe build{.section = node};
  if (node.is_map()) {
    EGRET_TRY(
        node.expect_keys({"run", "allow", "deny", "credentials", "inputs", "env", "timeout"}));
    EGRET_TRY(read_build_options(node, build));
  }
  const config::Node script = node.is_map() ? node["run"] : node;
  EGRET_ASSIGN(const auto lines, script.texts());
  build.script = fmt::to_string(fmt::join(lines, "\n"));
  if (trim(build.script).empty() || build.script.find('\0') != std::string::npos) {
    return script.error("a build needs a script, such as `run: pip install -r requirements.txt`");
  }
  if (build.script.size() > max_build_script_bytes) {
    return script.error("this script is over 100 KiB; keep it in a file, and run that");
  }
  return build;
}

}  // namespace egret::sandbox
