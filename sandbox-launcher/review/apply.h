#pragma once

#include <string>

#include "sandbox-launcher/review/comparison.h"

namespace egret::sandbox::review {

// Takes the steps of a comparison that has no conflict, and syncs. Each file is replaced in one
// step, by way of `draft_name` in its folder, which must be the same when a crash is resumed from.
Status apply(const Comparison& comparison, const Tree& written, const Tree& real,
             const std::string& draft_name);

}  // namespace egret::sandbox::review
