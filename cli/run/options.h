#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "sandbox-launcher/plan.h"

namespace egret::cli {

// What its environment brings to a run, or to the run that makes it.
struct Furnishing {
  sandbox::EnvironmentUse use;
  std::optional<sandbox::Image> image;  // In place of the one that is named.

  // These are for a run that makes it.
  Path changes_folder;
  Path phantoms_file;                         // Gets its phantoms, one a line.
  std::vector<Path> secret_files;             // Those of the whole policy,
  std::vector<std::string> secret_variables;  // whichever credentials it has.
};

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

  Furnishing environment;

  // For `restart`. It is called once the run is sure to have its policy and its credentials.
  std::function<Status()> make_way;

  // Those that also decide which environment a policy needs.
  std::vector<Parameter> sandbox_parameters() {
    return {
        {"-w,--workspace", &workspace, "The folder that the command works in", "DIR"},
        {"--backend",
         &backend,
         "What makes the sandbox: netns, docker or gvisor",
         "NAME",
         {sandbox::backend_names.begin(), sandbox::backend_names.end()}},
        {"--image", &image, "The image for docker and gvisor, in place of sandbox.image", "NAME"}};
  }

  std::vector<Parameter> parameters() {
    std::vector<Parameter> all{
        {"--allow", &allow, "Allow this too, for this run alone", "RULE"},
        {"--login", &login, "Keep the tokens of the agent's next login as this credential",
         "NAME"}};
    std::ranges::move(sandbox_parameters(), std::back_inserter(all));
    all.push_back({"--name", &name, "A name for the run, for ps, logs, stop and kill", "NAME"});
    all.push_back({"--plan", &plan, "Print what the sandbox would hold, and run nothing"});
    return all;
  }
};

}  // namespace egret::cli
