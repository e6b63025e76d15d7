// `vault-kv:` sources: the key/value engine of HashiCorp Vault or OpenBao, in either version. The
// server and the token are found as their own command-line tools find them.
#pragma once

#include "base/secret.h"
#include "vault/source.h"
#include "vault/web.h"

namespace egret::vault {

// The field that the source names. With none named: if `whole`, all of them as a JSON object, and
// otherwise the only one.
Result<Secret> read_hashicorp(const Source& source, const Web& web, bool whole);

// Where `vault login` leaves its token.
Path hashicorp_token_file();

}  // namespace egret::vault
