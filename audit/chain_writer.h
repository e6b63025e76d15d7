#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "audit/disk.h"
#include "audit/record.h"
#include "audit/settings.h"
#include "base/file.h"
#include "base/result.h"
#include "base/secret.h"

namespace egret::audit {

// Proof that the kernel has every record up to `through()`. Only a ChainWriter can make one.
class Receipt {
 public:
  Sequence through() const { return through_; }

 private:
  friend class ChainWriter;
  explicit Receipt(Sequence through) : through_(through) {}
  Sequence through_;
};

// What the writer keeps for the next try while the log cannot be written. Past this it drops new
// records and counts them, but never the outcome of a request whose intent it has kept.
inline constexpr std::size_t max_backlog_size = std::size_t{4} << 20;

// The place of a request that was dropped. No receipt covers it.
inline constexpr Sequence dropped_request = std::numeric_limits<Sequence>::max();

// Writes one gateway process's chain. Use it from one thread at a time.
class ChainWriter {
 public:
  struct State;

  // Starts a chain for `run`, an id of letters, digits, `-` and `_`, and lists it in the ledger.
  // Starts a thread. `disk` must outlive the writer.
  static Result<std::unique_ptr<ChainWriter>> open(const Path& state_folder, std::string run,
                                                   const std::string& agent, Settings settings,
                                                   Disk& disk = system_disk());
  explicit ChainWriter(std::unique_ptr<State> state);

  // Writes what it can, but does not seal: a chain that ends here reads as a crashed run.
  ~ChainWriter();

  // The records that follow are this agent's. The log's own stay with the agent it was opened for.
  void speak_for(std::string_view agent);

  void configure(Settings settings);

  // `copy` is given every line once the file has it, from the header on. Call it before flush().
  void copy_to(std::function<void(std::string_view lines)> copy);

  // From now on, `value` is replaced by a marker with `name` wherever a record would hold it.
  void conceal(std::string_view name, const Secret& value);

  // `text` with those markers, for messages that quote what the agent sent.
  std::string concealed(std::string_view text) const;

  // Keeps the texts of the policy that is now in force for `agent`, by their digests, for an
  // export: each one unless it holds a concealed value or is empty.
  Status keep_policy(std::string_view agent, const std::map<std::string, std::string>& texts);

  // These add to a buffer and do no I/O. No field may be named seq, time, event, run, agent,
  // truncated or hash.
  Sequence append(const RequestRecord& record);
  void append(const OutcomeRecord& record);
  void append(std::string_view event, std::initializer_list<Field> fields);
  void append(const FindingRecord& record);

  // Adds a signed record, unless the last one is. One is also added after every 1,000 others.
  void checkpoint();

  std::uint64_t bytes_appended() const;

  // Hands the buffer to the kernel in one write, and with `sync: always` waits for the disk.
  // After a failure the chain on disk is still whole, and a later call can succeed. That call
  // writes the same intents, so append a `failed` outcome for each request that was refused
  // meanwhile. If the file has grown to `rotate`, it then starts the next.
  Result<Receipt> flush();

  // Ends the chain and enters its head in the ledger. Nothing may be appended afterwards.
  Status seal();

 private:
  bool admit();
  void append_own(std::string_view event, std::initializer_list<Field> fields);
  void checkpoint_if_due();
  void append_signed(std::string_view event);
  Status write_buffer(bool durably = false);
  void rotate_if_due();
  Status rotate();

  std::unique_ptr<State> state_;
};

}  // namespace egret::audit
