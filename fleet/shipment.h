// Copies a run's chain from its files to the database.
//
// Until all of it is there, `outbox/RUN` in the fleet's folder says so, with the line
// `egret-outbox 1`, and then a line with the name of each file that has arrived whole. Whoever
// ships it holds a lock on that. How far it has come is the database's to say, which takes only the
// very next bytes of a file: so no crash or lost reply repeats a record.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "audit/chain_parts.h"
#include "fleet/identity.h"

namespace egret::fleet {

class Shipment {
 public:
  // For a run of this process. Call it before that has a chain.
  static Result<Shipment> begin(const Path& state_folder, const Path& fleet_folder,
                                std::string run);

  // One that its gateway left unfinished, and that is not among `passed_over`.
  static std::optional<Shipment> adopt(const Path& state_folder, const Path& fleet_folder,
                                       const std::set<std::string>& passed_over = {});

  // Whether any fleet has yet to get this file of the run's chain.
  static bool is_pending(const Path& state_folder, const std::string& run, const std::string& file);

  const std::string& run() const { return run_; }

  Result<bool> has_chain();

  // Sends one batch. Returns whether more is waiting.
  Result<bool> send(Database& database, const Identity& identity);

  // Has the next call ask again how far it has come, since a server that took over may lack some.
  void rewind();

  // Once the run has left.
  void finish() const;

 private:
  Shipment(Path log_folder, Path mark, Fd lock, std::string run);

  void note_arrival();

  Path log_folder_;
  Path mark_;
  Fd lock_;
  std::string run_;
  std::optional<audit::PartName> part_;
  std::uint64_t last_noted_ = 0;  // A part's number.
  std::uint64_t offset_ = 0;
  bool knows_offset_ = false;
};

// Sends one batch of an adopted run, and after the last has the run leave. Returns whether more is
// waiting.
Result<bool> finish_for_another(Shipment& shipment, Database& database, const Path& state_folder,
                                const Key* key);

}  // namespace egret::fleet
