#pragma once

#include <functional>
#include <memory>

#include "cli/run/output_log.h"
#include "sandbox-launcher/process/channel.h"

namespace egret::cli {

// `run -d`, as the process that goes into the background sees it. It starts out on the terminal, so
// that it can ask for trust and for a password, and its caller waits until the command has started.
class Detachment {
 public:
  // Forks, so there must be no other thread. The child returns what `work` does. The parent prints
  // the run's id once that is known, or else returns the child's failure.
  static Result<int> run(const std::function<Result<int>(Detachment&)>& work);

  // From now on there is no input, and output is held for keep_output().
  Status leave_terminal();
  Status keep_output(const Path& file);

  void report_start(std::string_view run);
  void report_failure(const Error& failure);

  // Returns when all output so far is in the file. Any more is dropped.
  void finish_output() { output_.reset(); }

 private:
  explicit Detachment(sandbox::Channel caller) : caller_(std::move(caller)) {}

  sandbox::Channel caller_;
  bool has_left_ = false;
  Fd held_;
  std::unique_ptr<OutputLog> output_;
};

}  // namespace egret::cli
