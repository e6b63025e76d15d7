// Carries a plan to the helper. Both ends are the same binary, so the form has no version.
#pragma once

#include <string>
#include <string_view>

#include "sandbox-launcher/plan.h"

namespace egret::sandbox {

std::string encode_plan(const SandboxPlan& plan);
Result<SandboxPlan> decode_plan(std::string_view bytes);
Result<SandboxPlan> read_plan(const Fd& file);

}  // namespace egret::sandbox
