#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/file.h"
#include "proxy/oversight/window.h"

namespace egret::proxy {

// Where what lasts of an agent's use is kept.
Path limits_folder(const Path& state_folder, std::string_view agent);

// Where one agent's windows are kept. A lasting one is a file, which is read and written under a
// lock at each use: so it outlives a crash, and all of the agent's gateways share it exactly.
// For one thread at a time.
class Counts {
 public:
  // Unless `keeps_all`, only a count with a period is lasting.
  Counts(const Path& state_folder, std::string_view agent, bool keeps_all);

  // `use` is given the window as of now, and returns whether it has changed it.
  Status visit(std::string_view name, const policy::Cap& cap,
               const std::function<bool(Window&)>& use);

 private:
  Result<Fd> open_locked(const Path& file) const;

  const Path folder_;
  const bool keeps_all_;
  std::map<std::string, Window, std::less<>> passing_;
};

}  // namespace egret::proxy
