#pragma once

#include "vault/spec.h"

namespace egret::vault {

// Reads a credential's `type`, its sources and the keys of that type, and refuses any other key.
// `spec` has its name.
Status read_type(const config::Node& credential, CredentialSpec& spec);

}  // namespace egret::vault
