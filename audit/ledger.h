// The ledger: one chain, shared by all runs, that lists the start and the sealed head of every
// other. Beside it, the head file repeats the ledger's own last link, so that lines cut from the
// ledger's end show.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/disk.h"
#include "audit/format.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/result.h"

namespace egret::audit {

// What the head file in the log's folder says, or nothing if it is missing or damaged. Hold the
// ledger's lock.
std::optional<Link> read_ledger_head(const Path& folder);
std::string ledger_head_text(const Link& head);

// The ledger, open for writing. Other runs wait while this object lives.
class Ledger {
 public:
  // Makes the ledger, and the signing key beside its folder, if there is none. Removes a last line
  // that a crash left unfinished. Reads only the two ends of the file.
  static Result<Ledger> lock(Disk& disk, const Path& folder);

  // Durably adds that the chain in `file`, a path within the folder, has reached `link`.
  Status enter(std::string_view event, std::string_view run, std::string_view file,
               const Link& link);

  // The same for a new part of a chain, whose header is `link`, and which follows the file `after`.
  Status enter_part(std::string_view run, std::string_view file, const Link& link,
                    std::string_view after, std::string_view previous_hash);

  const SigningKey& key() const { return key_.value(); }

 private:
  Ledger(Disk& disk, Path folder, Fd file);

  JsonWriter begin(std::string_view event);
  Status finish_entry();
  Status find_end();
  Status write_header();
  Status make_head_file();
  Status write_record();
  Status write_head();

  Disk& disk_;
  Path folder_;
  std::string name_;
  Fd file_;
  std::uint64_t size_ = 0;
  LineMaker lines_;
  std::optional<SigningKey> key_;
  bool has_head_file_ = false;
};

}  // namespace egret::audit
