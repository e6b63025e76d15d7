// A folder's changes, kept apart from it by the kernel's overlay file system.
#pragma once

#include "base/file.h"

namespace egret::sandbox {

// Of a `Mount::changes` folder: what was written, and the kernel's scratch space. In the first, a
// character device stands for a name that was removed.
inline constexpr const char* written_folder = "upper";
inline constexpr const char* scratch_folder = "work";

// Is "y" on a written folder that hides all of the real one by its name.
inline constexpr const char* opaque_attribute = "user.overlay.opaque";

// Makes `changes`, with nothing written yet, for the folder `real`.
Status make_overlay_folders(const Path& changes, const Path& real);

}  // namespace egret::sandbox
