// Short-lived tokens that can be had again at any time, from a client's secret or a private key.
#pragma once

#include "vault/credential.h"
#include "vault/mint/token_message.h"

namespace egret::vault {

// Finds what can be found wrong with `stored` without asking anyone.
Status check_minting_secret(const CredentialSpec& spec, const Grant& stored);

// Blocks. Not for a credential that has a refresh token.
Result<Grant> mint_token(const CredentialSpec& spec, const Grant& stored, const Web& web);

// Completes `request` with the policy's parameters and the client's identity, and sends it.
Result<Grant> ask_as_oauth_client(TokenMessage request, const MintSettings& settings,
                                  std::string_view client_secret, const Web& web);

}  // namespace egret::vault
