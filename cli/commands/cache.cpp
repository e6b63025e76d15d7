#include <fmt/chrono.h>

#include <memory>

#include "base/byte_size.h"
#include "base/duration.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/environment/needs.h"
#include "cli/policy_reader.h"
#include "cli/text_table.h"

namespace egret::cli {
namespace {

constexpr std::chrono::days cache_idle_limit{30};

std::chrono::seconds idle_time_of(const Cache::Listed& entry) {
  return std::chrono::seconds(std::max<std::int64_t>(std::time(nullptr) - entry.used, 0));
}

// One that cannot be read may be in the middle of an edit.
bool still_wants_environment(const Path& policy) {
  auto bytes = read_policy_bytes(policy);
  if (!bytes) return bytes.error().code != ENOENT && bytes.error().code != ENOTDIR;
  const auto file = parse_policy(std::move(*bytes), policy, true);
  return !file || has_environment(*file);
}

// What was unpacked may be impossible to make here, so age alone does not count against it.
std::string_view state_of_cached(const Cache::Listed& entry) {
  if (entry.is_held) return "in use";
  if (!entry.record || std::ranges::none_of(entry.users, still_wants_environment))
    return "outdated";
  return entry.record->kind != "unpacked" && idle_time_of(entry) > cache_idle_limit ? "idle"
                                                                                    : "current";
}

Result<int> list_cache(bool json) {
  EGRET_ASSIGN(const Cache cache, Cache::locate());
  EGRET_ASSIGN(const auto entries, cache.list());
  if (entries.empty() && !json) say("the cache is empty");
  TextTable table(
      {{"ID"}, {"KIND", 8}, {"STATE", 8}, {"SIZE", 9}, {"USED", 10, true}, {"RUNTIME"}, {"POLICY"}},
      output_width());
  table.mark_numeric(3);
  for (const Cache::Listed& entry : entries) {
    const CacheRecord record = entry.record.value_or(CacheRecord{.kind = "partial"});
    if (!json) {
      table.add({entry.name.substr(entry.name.find('-') + 1), record.kind,
                 std::string(state_of_cached(entry)), byte_size_text(record.size),
                 duration_text(idle_time_of(entry)) + " ago", record.runtime, record.policy});
      continue;
    }
    std::string line;
    JsonWriter(line)
        .text("id", entry.name.substr(entry.name.find('-') + 1))
        .text("kind", record.kind)
        .text("state", state_of_cached(entry))
        .number("bytes", record.size)
        .text("used", fmt::format("{:%FT%TZ}", fmt::gmtime(entry.used)))
        .text("runtime", record.runtime)
        .text("policy", record.policy.native())
        .text("image", record.image)
        .text("path", (cache.folder() / entry.name).native())
        .close();
    print_line(line);
  }
  table.flush();
  return exit_success;
}

Result<int> thin_cache(bool keeps_current) {
  EGRET_ASSIGN(const Cache cache, Cache::locate());
  EGRET_ASSIGN(const auto entries, cache.list());
  std::size_t count = 0;
  std::size_t held = 0;
  std::uint64_t size = 0;
  int status = exit_success;
  for (const Cache::Listed& entry : entries) {
    const std::string_view state = state_of_cached(entry);
    if (keeps_current && (state == "current" || state == "in use")) continue;
    const auto removed = cache.remove(entry.name);
    if (!removed) {
      complain(removed.error().message);
      status = exit_negative;
      continue;
    }
    ++(*removed ? count : held);
    if (*removed && entry.record) size += entry.record->size;
  }
  cache.forget_idle_users();
  print("removed {} ({}){}", counted(count, "environment"), byte_size_text(size),
        held > 0 ? fmt::format("; kept {} in use", held) : "");
  return status;
}

}  // namespace

Command cache_command() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "cache",
          .summary = "List and remove runtimes and built environments",
          .subcommands = {{.name = "list",
                           .summary = "List them",
                           .parameters = {{"--json", json.get(), "Print one JSON object for each"}},
                           .run = [json](const Globals&) { return list_cache(*json); }},
                          {.name = "prune",
                           .summary = "Remove those that are outdated, or unused for 30 days",
                           .run = [](const Globals&) { return thin_cache(true); }},
                          {.name = "clean",
                           .summary = "Remove all that no live run uses",
                           .run = [](const Globals&) { return thin_cache(false); }}}};
}

}  // namespace egret::cli
