#pragma once

#include <string_view>

namespace egret::sandbox::docker {

// The static executable that is built from init/.
std::string_view init_program();

}  // namespace egret::sandbox::docker
