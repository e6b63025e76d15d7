#pragma once

#include <map>
#include <mutex>
#include <string>

#include "audit/chain_writer.h"
#include "audit/flood_limit.h"
#include "proxy/pipeline/meter.h"
#include "proxy/pipeline/tally.h"

namespace egret::proxy {

// A process's chain, shared by its threads and its agents, with what is counted of each agent.
// Safe to use from any thread. While it lives, the chain must be used through it alone.
class Logbook {
 public:
  struct Account {
    Tally tally;
    Meter meter;
    audit::FloodLimit flood;
  };

  // The chain, set to write one agent's records, and that agent's counts. It holds the lock.
  struct Page {
    std::unique_lock<std::mutex> lock;
    audit::ChainWriter& chain;
    Tally& tally;
    Meter& meter;
    audit::FloodLimit& flood;
  };

  explicit Logbook(audit::ChainWriter& chain) : chain_(chain) {}

  Page open(std::string_view agent);

  // Adds an event, signs it and writes it out. If that fails, requests are being refused too.
  void record(std::string_view agent, std::string_view event,
              std::initializer_list<audit::Field> fields);

  Result<audit::Receipt> flush();

  // Writes the counts of suppressed records that are due, and signs what the
  // chain has. Returns whether any counts are left for a later call.
  bool checkpoint();

  std::map<std::string, Meter> meters();

 private:
  std::mutex mutex_;
  audit::ChainWriter& chain_;
  std::map<std::string, Account, std::less<>> accounts_;
};

}  // namespace egret::proxy
