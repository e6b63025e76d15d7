// A live `serve` knows what its clients need, so `egret env` can do without the vault's password.
#pragma once

#include <optional>

#include "cli/client_setup.h"
#include "cli/command.h"
#include "control/channel.h"

namespace egret::cli {

// `serve`'s answer to the command `client`.
control::Message client_as_message(const ClientSetup& client);

// The client of the agent that `agent` and -c mean, or with neither the nearest egret.yaml's, or
// else the only one. Nothing if no live `serve` has it.
Result<std::optional<ClientSetup>> client_of_live_serve(const Globals& globals,
                                                        const std::optional<std::string>& agent,
                                                        const Path& state_folder);

}  // namespace egret::cli
