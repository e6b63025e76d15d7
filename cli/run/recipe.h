// How a detached run was started, as its entry keeps that for `egret restart`.
#pragma once

#include "base/file.h"
#include "cli/run/options.h"
#include "control/channel.h"

namespace egret::cli {

struct Recipe {
  Path folder;
  Globals globals;
  RunOptions options;

  // Of a run that is being started here.
  static void write(const Globals& globals, const RunOptions& options, control::Message& details);

  static Recipe read(const control::Message& details);

  // Makes its folder the current one.
  Status enter_folder() const;
};

}  // namespace egret::cli
