#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/chain_walk.h"
#include "audit/format.h"
#include "audit/log_file.h"
#include "base/file.h"

namespace egret::audit {

// What the ledger says of one file.
struct Listing {
  std::string run;
  Link previous;  // The end of the part before, if there is one.
  std::optional<Link> start;
  std::optional<Link> end;     // Once it is sealed or rotated.
  std::optional<Link> pruned;  // Its end when it was pruned.
  bool rotated = false;
  bool is_signed = false;  // Whether the entry of its start is.
  std::string started_at;
  std::string ended_at;
};

// A log's ledger, checked, and the chains that were beside it at the same moment.
struct LedgerCheck {
  std::optional<LogFile> file;  // As it stood at that moment.
  Link head;                    // Its last good record.
  std::optional<Link> marked;   // What the head file said.
  Sequence signed_through = 0;
  std::optional<Damage> damage;
  std::vector<std::string> keys;            // Those that signed it.
  std::map<std::string, Listing> listings;  // From every line that can be read, damage or not.
  std::vector<std::string> chains;          // Sorted.

  // What is known of the ledger from elsewhere.
  struct Expected {
    std::vector<std::string> keys;  // If there are none, the first that it names is trusted.
    std::string unsigned_hash;      // With keys, it may be unsigned only if it ends in this.
    std::optional<Link> link;       // A record that it must have.
  };

  static Result<LedgerCheck> of(const Path& folder, const Expected& expected);

  bool has_file(const std::string& name) const;
  const Listing* listing_of(const std::string& name) const;  // Null if there is none.

  // Every file that is listed or there, with the parts of a chain in their order.
  std::vector<std::string> names() const;
};

}  // namespace egret::audit
