// Checks a chain's signatures along with its hashes.
#pragma once

#include <span>
#include <string>

#include "audit/chain_walk.h"

namespace egret::audit {

struct SignedWalk {
  Walk walk;
  std::string key;  // The one that its header names. Empty if the chain is unsigned.
  Sequence signed_through = 0;
};

// As walk_chain(). The chain's key must be one of `trusted`, unless there are none.
Result<SignedWalk> walk_signed_chain(const LogFile& file, const Link& from,
                                     std::span<const std::string> trusted,
                                     const RecordVisitor& visit);

// Nothing if `key` is among `trusted`, or there are none.
std::optional<Damage> damage_by_key(std::string_view key, std::span<const std::string> trusted,
                                    Sequence record);

}  // namespace egret::audit
