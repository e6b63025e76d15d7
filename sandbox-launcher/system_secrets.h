#pragma once

#include <functional>
#include <vector>

#include "base/file.h"

namespace egret::sandbox {

// Password hashes, private keys, and whatever else in /etc is not for every user to read.
std::vector<Path> system_secrets();

// Looks for them on another thread. Calling the result waits for that.
std::function<std::vector<Path>()> seek_system_secrets();

}  // namespace egret::sandbox
