#pragma once

#include "base/file.h"

namespace egret {

// Removes whatever is at `path`, of the user's own, as a hostile program may have left it: at any
// depth and with any modes. It follows no link below `path`. That nothing is there is no error.
Status remove_tree(const Path& path);

}  // namespace egret
