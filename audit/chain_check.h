// Checks one file of a chain, and holds it against what the ledger says of it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "audit/ledger_check.h"
#include "audit/verifier.h"

namespace egret::audit {

// What is known of the file from elsewhere.
struct ChainExpectation {
  const Listing* listing = nullptr;  // That there is none proves something only if the
  bool ledger_is_whole = false;      // ledger is whole.
  std::span<const std::string> keys;
  std::optional<Link> link;          // A record that it must have,
  std::string witness = "the head";  // and what says so.
};

// `progress` is told now and then how many bytes are done.
Result<FileReport> check_chain(const Path& path, const ChainExpectation& expected,
                               const std::function<void(std::uint64_t)>& progress = {});

// For a file that is listed, and not there.
FileReport check_absent_chain(const Path& path, const Listing& listing,
                              const std::optional<Link>& link);

}  // namespace egret::audit
