#include "proxy/mcp/pins.h"

#include <fcntl.h>

#include <boost/json/serialize.hpp>

#include <algorithm>
#include <cstdio>
#include <map>
#include <tuple>

#include "audit/event.h"
#include "base/crypto.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "policy/deep/strict_json.h"

namespace egret::proxy::mcp {
namespace {

constexpr int pin_version = 1;
constexpr std::size_t max_pin_file_size = 1 << 20;

void append_canonical(std::string& out, const policy::Json& value) {
  if (const auto* object = value.if_object()) {
    std::map<std::string_view, const policy::Json*> sorted;
    for (const auto& member : *object) sorted.emplace(member.key(), &member.value());
    out += '{';
    for (const auto& [key, member] : sorted) {
      if (out.back() != '{') out += ',';
      append_json_string(out, key);
      append_canonical(out += ':', *member);
    }
    out += '}';
  } else if (const auto* array = value.if_array()) {
    out += '[';
    for (const policy::Json& item : *array)
      append_canonical(out += out.back() == '[' ? "" : ",", item);
    out += ']';
  } else if (value.is_string()) {
    append_json_string(out, value.get_string());
  } else {
    out += value.is_double() ? fmt::to_string(value.get_double()) : boost::json::serialize(value);
  }
}

std::string pin_name_for(std::string_view text) { return sha256(text).hex().substr(0, 32); }

Path change_beside(Path file) { return file.replace_extension(".new"); }

Result<Pin> read_pin(const Path& file) {
  EGRET_ASSIGN(const std::string bytes, read_file(file, max_pin_file_size));
  const auto kept = audit::Event::parse(bytes);
  if (!kept || kept->number("version") != pin_version || kept->text("digest").empty())
    return error("{} is damaged, or is a newer egret's", printable(file.native()));
  const auto text = [&kept](std::string_view name) { return std::string(kept->text(name)); };
  return Pin{text("agent"),  text("server"), text("tool"),
             text("digest"), text("text"),   text("time")};
}

// `place` is link(), which fails with EEXIST if another was first, or rename().
Status write_pin(const Path& file, const Pin& pin, int (*place)(const char*, const char*)) {
  std::string bytes;
  JsonWriter json(bytes);
  json.number("version", pin_version).text("agent", pin.agent).text("server", pin.server);
  json.text("tool", pin.tool).text("digest", pin.digest).text("time", pin.time);
  json.text("text", pin.text).close();

  const Path draft = file.parent_path() / (".draft-" + random_hex(12));
  EGRET_ASSIGN(const Fd out, open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
  Status written = write_all(out.get(), bytes + "\n", printable(file.native()));
  if (written && place(draft.c_str(), file.c_str()) != 0)
    written = system_error("cannot write {}", printable(file.native()));
  ::unlink(draft.c_str());
  return written;
}

Result<std::vector<Path>> entries_with(const Path& folder, std::string_view extension) {
  std::vector<Path> entries;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    if (entry->path().extension() == extension) entries.push_back(entry->path());
  }
  if (failure && failure.value() != ENOENT)
    return errno_error(failure.value(), "cannot list " + printable(folder.native()));
  return entries;
}

}  // namespace

Pin describe_tool(const policy::Json& tool) {
  constexpr std::array parts{"title", "description", "inputschema", "outputschema", "annotations"};
  std::map<std::string_view, const policy::Json*> pinned;
  for (const auto& member : tool.as_object()) {
    if (std::ranges::count(parts, policy::folded_key(member.key())) > 0 &&
        !member.value().is_null())
      pinned.emplace(member.key(), &member.value());
  }
  std::string canonical;
  Pin pin;
  for (const auto& [key, value] : pinned) {
    std::string json;
    append_canonical(json, *value);
    append_json_string(canonical, key);
    canonical += json;
    if (pin.text.size() >= max_pinned_text) continue;
    const std::string_view shown =
        value->is_string() ? std::string_view(value->get_string()) : json;
    for (const std::string_view line : split(shown.substr(0, max_pinned_text), '\n'))
      pin.text += fmt::format("{:.20}: {}\n", key, line);
  }
  if (pin.text.size() > max_pinned_text)
    pin.text.replace(max_pinned_text, std::string::npos, "…\n");
  pin.digest = sha256(canonical).hex();
  return pin;
}

PinCheck::PinCheck(const Path& state_folder, std::string_view agent)
    : folder_(state_folder / "pins" / pin_name_for(agent)) {}

Status PinCheck::make_room() {
  if (!stored_) {
    EGRET_TRY(make_private_folder(folder_));
    EGRET_ASSIGN(const auto files, entries_with(folder_, ".json"));
    stored_ = files.size();
  }
  if (++*stored_ > max_pins) return error("the agent has {} pins already", max_pins);
  return {};
}

Result<bool> PinCheck::holds(const Pin& seen) {
  if (++checked_ > max_pins) return error("its list has more than {} tools", max_pins);
  const Path file = folder_ / (pin_name_for(seen.server + '\0' + seen.tool) + ".json");
  auto pinned = read_pin(file);
  if (!pinned && pinned.error().code == ENOENT) {
    EGRET_TRY(make_room());
    const Status written = write_pin(file, seen, ::link);
    if (written) return true;
    if (written.error().code != EEXIST) return written.error();
    pinned = read_pin(file);
  }
  if (!pinned) return pinned.error();
  if (pinned->digest == seen.digest) return true;
  // The change is reported even if it cannot be kept.
  const auto known = read_pin(change_beside(file));
  if (!known || known->digest != seen.digest)
    static_cast<void>(write_pin(change_beside(file), seen, ::rename));
  return false;
}

// What is pinned is what the operator was shown, whatever a server has said since.
Status StoredPin::accept() const {
  EGRET_TRY(write_pin(file, changed.value(), ::rename));
  ::unlink(change_beside(file).c_str());
  return {};
}

Status StoredPin::forget() const {
  ::unlink(change_beside(file).c_str());
  if (::unlink(file.c_str()) != 0 && errno != ENOENT)
    return system_error("cannot remove {}", printable(file.native()));
  return {};
}

Result<std::vector<StoredPin>> stored_pins(const Path& state_folder) {
  std::vector<StoredPin> pins;
  EGRET_ASSIGN(const auto folders, entries_with(state_folder / "pins", ""));
  for (const Path& folder : folders) {
    EGRET_ASSIGN(const auto files, entries_with(folder, ".json"));
    for (const Path& file : files) {
      pins.push_back({file, read_pin(file)});
      if (auto changed = read_pin(change_beside(file))) pins.back().changed = std::move(*changed);
    }
  }
  const Pin unread;
  std::ranges::sort(pins, {}, [&unread](const StoredPin& stored) {
    const Pin& pin = stored.pinned ? *stored.pinned : unread;
    return std::tie(pin.agent, pin.server, pin.tool);
  });
  return pins;
}

}  // namespace egret::proxy::mcp
