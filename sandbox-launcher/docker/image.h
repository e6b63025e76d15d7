// What must be known of the engine before a container is planned.
#pragma once

#include <string>
#include <string_view>

#include "sandbox-launcher/plan.h"

namespace egret::sandbox::docker {

inline constexpr std::string_view gvisor_setup =
    "Install gVisor, run `sudo runsc install -- --network=none --host-uds=open`, and restart "
    "Docker.";

// The engine's name for the backend's runtime.
inline std::string_view runtime_of(Backend backend) {
  return backend == Backend::gvisor ? "runsc" : "runc";
}

// A few words about the engine if it can serve this backend, or else the fault and its fix.
Result<std::string> check_engine(Backend backend);

// The code of find_image()'s error if the engine has no such image.
inline constexpr int image_absent = ENODATA;

// Checks the engine, and looks the image up in it. Nothing is pulled.
Result<Image> find_image(Backend backend, const std::string& name);

}  // namespace egret::sandbox::docker
