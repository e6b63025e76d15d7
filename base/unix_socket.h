// Unix stream sockets with a name in a folder, at a path of any length. None of them blocks.
#pragma once

#include "base/file.h"

namespace egret {

Result<Fd> listen_at(const Path& socket);

// The error's code is errno.
Result<Fd> connect_to(const Path& socket);

}  // namespace egret
