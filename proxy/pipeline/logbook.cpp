#include "proxy/pipeline/logbook.h"

namespace egret::proxy {

Logbook::Page Logbook::open(std::string_view agent) {
  std::unique_lock lock(mutex_);
  auto account = accounts_.find(agent);
  if (account == accounts_.end()) account = accounts_.emplace(agent, Account{}).first;
  chain_.speak_for(agent);
  return {std::move(lock), chain_, account->second.tally, account->second.meter,
          account->second.flood};
}

void Logbook::record(std::string_view agent, std::string_view event,
                     std::initializer_list<audit::Field> fields) {
  const Page page = open(agent);
  page.chain.append(event, fields);
  page.chain.checkpoint();
  static_cast<void>(page.chain.flush());
}

Result<audit::Receipt> Logbook::flush() {
  const std::scoped_lock lock(mutex_);
  return chain_.flush();
}

bool Logbook::checkpoint() {
  const std::scoped_lock lock(mutex_);
  bool left = false;
  for (auto& [agent, account] : accounts_) {
    if (account.flood.counts_are_due(audit::current_time())) {
      chain_.speak_for(agent);
      account.flood.write_counts(chain_);
    }
    left = left || account.flood.has_counts();
  }
  chain_.checkpoint();
  static_cast<void>(chain_.flush());
  return left;
}

std::map<std::string, Meter> Logbook::meters() {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Meter> meters;
  for (const auto& [agent, account] : accounts_) meters.emplace(agent, account.meter);
  return meters;
}

}  // namespace egret::proxy
