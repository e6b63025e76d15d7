// Checks that each line of one file follows from the line before.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "audit/format.h"
#include "audit/log_file.h"

namespace egret::audit {

// A change that no crash explains.
struct Damage {
  enum class Kind {
    edited,
    deleted,
    reordered,
    inserted,
    cut_short,
    rewritten,
    missing,
    unlisted,
    stripped,
    foreign_key
  };

  Kind kind = Kind::edited;
  Sequence record = 0;  // The first bad one. 0 if it is the whole file.
  std::string detail;
};

std::string_view name_of(Damage::Kind kind);

struct Walk {
  Link head;  // The last good record.
  bool sealed = false;
  bool torn = false;  // The file ends in the start of a record, as an interrupted write leaves it.
  std::optional<Damage> damage;
};

// `from` is the record before the file's first. `visit` gets each line that has a record's frame,
// also past the damage, where it is not `good`.
using RecordVisitor = std::function<void(const Frame& frame, std::string_view line, bool good)>;
Result<Walk> walk_chain(const LogFile& file, const Link& from, const RecordVisitor& visit);

// Holds a file to a record that something outside it says it has.
class Witness {
 public:
  // With no `link` it never objects. `name` is for its objection.
  Witness(std::optional<Link> link, std::string name)
      : link_(std::move(link)), name_(std::move(name)) {}

  void see(const Frame& frame) {
    if (link_ && frame.sequence == link_->sequence && frame.hash == link_->hash) seen_ = true;
  }

  // Once it has seen the whole file, which ends with record `last`.
  std::optional<Damage> objection(Sequence last) const;

 private:
  std::optional<Link> link_;
  std::string name_;
  bool seen_ = false;
};

}  // namespace egret::audit
