#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace egret::cli {

// A local server, with egret's stderr, folder and variables, less the vault's. Its parent is a
// keeper, which kills all that it has started when it ends, or when egret does, by whatever means.
class ServerProcess {
 public:
  static Result<std::unique_ptr<ServerProcess>> start(std::vector<std::string> command);

  ServerProcess() = default;
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { finish(); }

  // Its stdin and stdout. Neither blocks.
  Fd input;
  Fd output;

  // For its process group. Safe on any thread, until finish().
  void signal(int number) const;

  // Readable once it has ended, and nothing of it is alive.
  int ending() const { return line_.get(); }

  // Kills it if need be. Returns its status, as a shell would.
  int finish();

 private:
  Fd line_;  // To the keeper, which takes each byte for a signal.
  pid_t keeper_ = -1;
  int status_ = 0;
};

}  // namespace egret::cli
