#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "sandbox-launcher/settings.h"

namespace egret::cli {

// What `run` and `shell` are told on the command line.
struct RunOptions {
  std::vector<std::string> allow;
  std::vector<std::string> login;
  std::optional<std::string> workspace;
  std::optional<std::string> backend;
  std::optional<std::string> image;
  std::optional<std::string> name;
  bool detach = false;
  bool plan = false;
  bool shell = false;  // In place of a command.
  std::vector<std::string> command;

  // For `restart`. It is called once the run is sure to have its policy and its credentials.
  std::function<Status()> make_way;

  std::vector<Parameter> parameters() {
    return {
        {"--allow", &allow, "Allow this too, for this run alone", "RULE"},
        {"--login", &login, "Keep the tokens of the agent's next login as this credential", "NAME"},
        {"-w,--workspace", &workspace, "The folder that the command works in", "DIR"},
        {"--backend",
         &backend,
         "What makes the sandbox: netns, docker or gvisor",
         "NAME",
         {sandbox::backend_names.begin(), sandbox::backend_names.end()}},
        {"--image", &image, "The image for docker and gvisor, in place of sandbox.image", "NAME"},
        {"--name", &name, "A name for the run, for ps, logs, stop and kill", "NAME"},
        {"--plan", &plan, "Print what the sandbox would hold, and run nothing"}};
  }
};

}  // namespace egret::cli
