#include "sandbox-launcher/process/plan_codec.h"

#include <sys/stat.h>

#include <array>
#include <cstring>
#include <type_traits>

namespace egret::sandbox {
namespace {

// Shows `visit` each field in turn. The bindings stop compiling when a struct gains a field.
template <typename Record, typename Visitor>
void each_field(Record& record, Visitor& visit) {
  using Type = std::remove_const_t<Record>;
  const auto all = [&](auto&... fields) { (visit(fields), ...); };
  if constexpr (std::is_same_v<Type, Mount>) {
    auto& [kind, target, source, writable, reason, contents, changes] = record;
    all(kind, target, source, writable, reason, contents, changes);
  } else if constexpr (std::is_same_v<Type, Service>) {
    auto& [name, command, ready, port, timeout, env, exports] = record;
    all(name, command, ready, port, timeout, env, exports);
  } else if constexpr (std::is_same_v<Type, Cover>) {
    auto& [kind, path, is_pattern, file, reason] = record;
    all(kind, path, is_pattern, file, reason);
  } else if constexpr (std::is_same_v<Type, SandboxPlan>) {
    auto& [command, workspace, folder, environment, nested, bounds, services, mounts, links, covers,
           files, home_files, git_folders, git_baselines, backend, image, container_folders,
           policy_files, warnings] = record;
    // The launcher has written the files in HOME already.
    all(command, workspace, folder, environment, nested, bounds, services, mounts, links, covers,
        files, git_folders, git_baselines, backend, image, container_folders, policy_files,
        warnings);
  } else if constexpr (std::is_same_v<Type, Bounds>) {
    auto& [memory, pids, kills] = record;
    all(memory, pids, kills);
  } else if constexpr (std::is_same_v<Type, Image>) {
    auto& [engine, name, id, variables, is_layer, build_container] = record;
    all(engine, name, id, variables, is_layer, build_container);
  } else {
    auto& [first, second] = record;
    all(first, second);
  }
}

struct PlanWriter {
  std::string bytes;

  template <typename T>
  void operator()(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      const auto number = static_cast<std::size_t>(value);
      bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      const std::string& text = value;
      (*this)(text.size());
      bytes += text;
    } else if constexpr (requires { value.size(); }) {
      (*this)(value.size());
      for (const auto& item : value) (*this)(item);
    } else {
      each_field(value, *this);
    }
  }
};

struct PlanReader {
  std::string_view rest;
  bool whole = true;

  std::string_view take(std::size_t size) {
    whole = whole && size <= rest.size();
    const auto taken = rest.substr(0, whole ? size : 0);
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::size_t number() {
    std::size_t value = 0;
    const auto bytes = take(sizeof value);
    if (whole) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  template <typename T>
  void operator()(std::vector<T>& items) {
    for (auto left = number(); left > 0 && whole; --left) (*this)(items.emplace_back());
  }

  void operator()(std::map<std::string, std::string>& map) {
    std::vector<std::pair<std::string, std::string>> items;
    (*this)(items);
    map.insert(std::move_iterator(items.begin()), std::move_iterator(items.end()));
  }

  template <typename T>
  void operator()(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(number());
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      value = take(number());
    } else {
      each_field(value, *this);
    }
  }
};

}  // namespace

std::string encode_plan(const SandboxPlan& plan) {
  PlanWriter write;
  write(plan);
  return std::move(write.bytes);
}

Result<SandboxPlan> decode_plan(std::string_view bytes) {
  PlanReader read{bytes};
  SandboxPlan plan;
  read(plan);
  if (!read.whole || !read.rest.empty()) return error("the sandbox's plan arrived damaged");
  return plan;
}

Result<SandboxPlan> read_plan(const Fd& file) {
  std::string bytes;
  if (struct stat info{}; ::fstat(file.get(), &info) == 0)
    bytes.reserve(static_cast<std::size_t>(info.st_size));
  std::array<char, std::size_t{64} * 1024> chunk;
  for (;;) {
    const ssize_t size = ::read(file.get(), chunk.data(), chunk.size());
    if (size < 0) return system_error("cannot read the sandbox's plan");
    if (size == 0) return decode_plan(bytes);
    bytes.append(chunk.data(), static_cast<std::size_t>(size));
  }
}

}  // namespace egret::sandbox
